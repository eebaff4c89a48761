#include <gmock/gmock.h>

#include "device/base/error.h"
#include "device/runtime/toy_encoder.h"

namespace textlite {
namespace {

using Floats = std::vector<float>;
constexpr ToyHead kHeads[] = {ToyHead::FirstToken, ToyHead::EveryToken, ToyHead::MaskedSum,
                              ToyHead::UnmaskedSum};
constexpr int32_t kPadded = ToyEncoder::kTokens;

Floats first_output(TensorViews outputs) {
  return {outputs[0].as<float>().begin(), outputs[0].as<float>().end()};
}

Floats run_once(const Plan& plan, const ToyInput& input, int thread_count = 1) {
  ThreadPool threads(thread_count);
  return first_output(Executor(plan, threads).run(input.views));
}

std::vector<Floats> run_together(const Plan& plan, std::span<const ToyInput> inputs) {
  std::vector<TensorViews> views;
  for (const ToyInput& input : inputs) views.emplace_back(input.views);
  ThreadPool threads;
  std::vector<Floats> results;
  Executor(plan, threads).run_many(views, [&](size_t index, TensorViews outputs) {
    EXPECT_EQ(index, results.size());
    results.push_back(first_output(outputs));
  });
  return results;
}

void expect_as_unfused(const ToyOptions& options, const ToyInput& input) {
  const Graph graph = ToyEncoder::build(options);
  EXPECT_THAT(run_once(Plan(graph), input),
              testing::Pointwise(testing::FloatNear(2e-4F), run_once(Plan(graph, {.fuse = false}), input)));
}

TEST(Fusion, FiresOnEveryLayer) {
  const Plan plan(ToyEncoder::build({}));
  EXPECT_THAT(plan.fusions(), testing::FieldsAre(2, 4, 2, 0, 0, 0, 4, 3, true, true));
  const Plan unfused(plan.graph(), {.fuse = false});
  EXPECT_THAT(unfused.fusions(), testing::FieldsAre(0, 0, 0, 0, 0, 0, 0, 0, false, false));
}

TEST(Fusion, DeclinesWhereAnIntermediateIsUsedElsewhere) {
  const ToyOptions options{.expose_intermediates = true};
  const Plan plan(ToyEncoder::build(options));
  EXPECT_EQ(plan.fusions().attention, 1);
  EXPECT_EQ(plan.fusions().gelu, 1);
  EXPECT_EQ(plan.fusions().residual, 3);
  expect_as_unfused(options, ToyInput({9}, kPadded));
}

TEST(Fusion, AgreesWithTheUnfusedGraphAtEveryPosition) {
  for (const ToyHead head : kHeads) {
    SCOPED_TRACE(static_cast<int>(head));
    expect_as_unfused({.head = head}, ToyInput({9}, kPadded));
    expect_as_unfused({.head = head, .free_length = true}, ToyInput({1}, 1));
    expect_as_unfused({.head = head, .batch = 3, .free_length = true}, ToyInput({5, 11, 2}, 11));
  }
}

TEST(Packing, KeepsPaddingThatAHeadReads) {
  for (const ToyHead head : kHeads) {
    const Plan plan(ToyEncoder::build({.head = head}));
    EXPECT_EQ(plan.fusions().skips_padding, head != ToyHead::UnmaskedSum);
    EXPECT_EQ(plan.fusions().first_token_only, head == ToyHead::FirstToken);
  }
}

TEST(Packing, HonoursHolesAndLeftPadding) {
  ToyInput input({12}, kPadded);
  input.mask[0] = input.mask[5] = 0;
  for (const ToyHead head : kHeads) expect_as_unfused({.head = head}, input);
}

TEST(Packing, AResultDoesNotDependOnItsNeighboursOrOnPadding) {
  std::vector<ToyInput> inputs;
  inputs.reserve(12);
  for (const int32_t length : {3, 40, 1, 17, 33, 40, 8, 25, 39, 2, 31, 7})
    inputs.emplace_back(std::vector{length}, kPadded);
  for (const ToyHead head : {ToyHead::FirstToken, ToyHead::EveryToken}) {
    const Plan plan(ToyEncoder::build({.head = head, .free_length = true, .int8 = true}));
    const std::vector<Floats> together = run_together(plan, inputs);
    ASSERT_EQ(together.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto length = static_cast<int32_t>(std::ranges::count(inputs[i].mask, 1.0F));
      const Floats alone = run_once(plan, ToyInput({length}, length));
      EXPECT_EQ(Floats(together[i].begin(), together[i].begin() + std::ssize(alone)), alone);
    }
  }
}

TEST(Threads, DoNotChangeAResult) {
  for (const bool int8 : {false, true}) {
    const Plan plan(ToyEncoder::build({.head = ToyHead::EveryToken, .free_length = true, .int8 = int8}));
    const ToyInput input({100}, 100);
    EXPECT_EQ(run_once(plan, input, 3), run_once(plan, input, 1));
  }
}

TEST(Executor, NamesAnInputThatDoesNotFit) {
  const Plan plan(ToyEncoder::build({}));
  EXPECT_THAT([&] { run_once(plan, ToyInput({5}, 5)); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("'x' takes float32 [1, 40, 96]")));
}

TEST(Executor, RefusesAMaskOfAnotherLength) {
  const Plan plan(ToyEncoder::build({.free_length = true}));
  ToyInput input({9}, 9);
  const ToyInput shorter({4}, 4);
  input.views[1] = shorter.views[1];
  EXPECT_THAT([&] { run_once(plan, input); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("does not fit")));
}

TEST(Plan, RefusesATensorThatIsReadTooEarly) {
  Graph graph = ToyEncoder::build({});
  std::swap(graph.operators[0], graph.operators[1]);
  EXPECT_THAT([&] { Plan{graph}; }, testing::ThrowsMessage<Error>(testing::HasSubstr("read before")));
}

}  // namespace
}  // namespace textlite
