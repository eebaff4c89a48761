#include "tools/jobs/benchmark.h"

#include <algorithm>
#include <chrono>
#include <fstream>

#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "device/kernels/kernel_table.h"
#include "device/tasks/feeds.h"
#include "device/tasks/session.h"
#include "device/tasks/values.h"

namespace textlite::jobs {
namespace {

constexpr size_t kLeastTimedRuns = 5;
constexpr size_t kMostTimedRuns = 1'000'000;

template <typename Action>
double milliseconds_for(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

std::vector<TensorValue> made_up_tokens(const Description& model, const IdInputs& inputs, int32_t tokens) {
  const auto limit = static_cast<int32_t>(inputs.fixed_length().value_or(model.manifest.max_length));
  if (limit > 0 && tokens > limit) {
    fail(ErrorCode::BadInput, "this model takes at most {} tokens; give --tokens a smaller number", limit);
  }
  // The time does not depend on which tokens they are, so long as none is padding.
  Encoding encoding;
  for (int32_t i = 0; i < tokens; ++i) encoding.push_back(model.manifest.pad_id == 2 ? 3 : 2);
  return inputs.feed(model, std::vector(inputs.fixed_choices().value_or(1), encoding)).tensors;
}

std::vector<TensorValue> made_up_values(const Description& model) {
  std::vector<TensorValue> values;
  for (const Port& input : model.inputs) {
    const Shape& shape = input.tensor.shape;
    if (input.tensor.type == DType::String) {
      const std::vector<std::string_view> texts(shape.count(), "A charming and often affecting journey");
      values.push_back({DType::String, shape, make_string_tensor(texts)});
    } else {
      values.push_back(tensor_of(std::vector<double>(shape.count(), 1), shape, input.tensor));
    }
  }
  return values;
}

/// getrusage would count the memory of the process that started this one.
uint64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  uint64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return 1024 * kilobytes;
}

}  // namespace

BenchmarkResult benchmark(const BenchmarkOptions& options) {
  BenchmarkResult result;
  std::unique_ptr<Session> session;
  result.load_ms = milliseconds_for(
      [&] { session = std::make_unique<Session>(Model::load(options.model), options.threads); });

  const Description& model = session->model().description();
  const std::optional<IdInputs> ids = model.task() == Task::Unknown ? std::nullopt : IdInputs::find(model);
  if (!ids && options.tokens)
    fail(ErrorCode::BadInput, "{} takes no token ids; leave out --tokens", options.model);
  if (ids) result.tokens = options.tokens.value_or(ids->stored_length());
  const std::vector<TensorValue> values =
      ids ? made_up_tokens(model, *ids, result.tokens) : made_up_values(model);
  const std::vector<TensorView> views = views_of(values);
  const TensorViews inputs = views;

  Executor& executor = session->executor();
  const auto run = [&] { executor.run_many({&inputs, 1}, [](size_t, TensorViews) {}); };
  result.first_run_ms = milliseconds_for(run);
  run();  // packs the weights
  if (options.profile) executor.start_profile();

  std::vector<double> times;
  for (double spent = 0;
       times.size() < kLeastTimedRuns || (spent < 1000 * options.seconds && times.size() < kMostTimedRuns);) {
    spent += times.emplace_back(milliseconds_for(run));
  }
  std::sort(times.begin(), times.end());
  result.runs = std::ssize(times);
  result.min_ms = times.front();
  result.median_ms = times[times.size() / 2];
  result.p95_ms = times[times.size() * 95 / 100];

  result.profile = executor.profile();
  for (StepTime& step : result.profile) {
    step.calls /= result.runs;
    step.seconds /= static_cast<double>(result.runs);
  }
  result.peak_rss_bytes = peak_resident_bytes();
  result.isa = kernels::active_kernels().name;
  result.fusions = session->model().plan().fusions();
  return result;
}

}  // namespace textlite::jobs
