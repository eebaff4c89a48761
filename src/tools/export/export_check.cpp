#include "tools/export/export_check.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/runtime/executor.h"
#include "device/tasks/manifest.h"
#include "device/tasks/values.h"
#include "device/tokenize/tokenizer.h"

namespace textlite::exporter {
namespace {

/// Neutral, since the scores of a classifier that is sure would hide a difference.
constexpr std::string_view kCheckTexts[] = {
    "It is a film, and the rest is on Tuesday.",
    "Ada Lovelace wrote the first program in London in 1843. It was long, slow and hard to follow, but those "
    "who read it to the end found that it was worth their time.",
};

/// Logits that a graph has pushed this low are masked, and say nothing about its accuracy.
constexpr float kMaskedLogit = -1e5F;

using TokenIds = std::vector<int32_t>;

/// A picture gets one check, with no tokens. A bare graph gets the ids that every vocabulary has.
std::vector<TokenIds> check_inputs(const Graph& graph, const Manifest& manifest) {
  const Tensor& input = graph.tensors[graph.inputs[0]];
  if (manifest.max_length == 0) return {TokenIds()};
  const size_t room = input.signature ? manifest.max_length : input.shape[-1];
  if (manifest.tokenizer.empty()) {
    TokenIds ids{2, 3, 0, 3, 2, 2, 0, 3};
    ids.resize(std::min(ids.size(), room));
    return {ids};
  }
  const Tokenizer tokenizer(manifest.tokenizer);
  std::vector<TokenIds> inputs;
  for (std::string_view text : kCheckTexts)
    inputs.push_back(tokenizer.encode(text, {.max_length = room}).ids);
  return inputs;
}

TensorValue check_picture(const Tensor& input) {
  std::vector<double> pixels(input.shape.count());
  for (size_t index = 0; index < pixels.size(); ++index)
    pixels[index] = 0.5 + 0.4 * std::sin(0.01 * static_cast<double>(index));
  return tensor_of(pixels, input.shape, input);
}

/// Every row of the tensor holds `row`, and then `padding`.
TensorValue repeated_rows(const Tensor& input, const TokenIds& row, int32_t padding) {
  Shape shape = input.shape;
  if (input.signature) shape[-1] = static_cast<int32_t>(row.size());
  std::vector<double> values(shape.count(), padding);
  for (auto start = values.begin(); start != values.end(); start += shape[-1]) std::ranges::copy(row, start);
  return tensor_of(values, shape, input);
}

std::vector<TensorValue> check_tensors(const Graph& graph, const Manifest& manifest, const TokenIds& ids) {
  const auto input = [&](size_t index) -> const Tensor& { return graph.tensors[graph.inputs[index]]; };
  if (manifest.max_length == 0) return {check_picture(input(0))};
  std::vector<TensorValue> tensors{repeated_rows(input(0), ids, manifest.pad_id),
                                   repeated_rows(input(1), TokenIds(ids.size(), 1), 0)};
  if (graph.inputs.size() > 2) tensors.push_back(repeated_rows(input(2), TokenIds(ids.size(), 0), 0));
  return tensors;
}

/// How many of an output's first values belong to the first row's real tokens.
int64_t meaningful_count(Task task, const Shape& shape, size_t tokens) {
  const bool per_token = tokens > 0 && (shape.rank() == 3 || task == Task::QuestionAnswering);
  return per_token ? static_cast<int64_t>(tokens) * shape.count(2, shape.rank()) : shape.count();
}

/// Appends all the outputs for all the inputs. The plan is gone afterwards, and its memory with it.
void append_outputs(const Graph& graph, PlanOptions options, const Manifest& manifest,
                    std::span<const TokenIds> inputs, ThreadPool& threads, std::vector<float>& values) {
  const Plan plan(graph, options);
  Executor executor(plan, threads);
  for (const TokenIds& ids : inputs) {
    const std::vector<TensorValue> tensors = check_tensors(graph, manifest, ids);
    const TensorViews outputs = executor.run(views_of(tensors));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const std::vector<float> some =
          real_values(outputs[index], graph.tensors[graph.outputs[index]].quantization, 0,
                      meaningful_count(manifest.task, outputs[index].shape, ids.size()));
      values.insert(values.end(), some.begin(), some.end());
    }
  }
  for (const Tensor& tensor : graph.tensors) tensor.data.release_pages();
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail(ErrorCode::CheckFailed,
         "the model's outputs are not finite numbers; check the checkpoint for NaN or infinite weights");
  }
}

}  // namespace

OutputDifference compare_with_float(const ModelFile& written, ModelFile reference, int threads) {
  const std::optional<Manifest> manifest = read_manifest(written);
  if (!manifest) fail(ErrorCode::CheckFailed, "the written file has lost its task and tokenizer");
  const std::vector<TokenIds> inputs = check_inputs(written.graphs[0], *manifest);
  ThreadPool pool(threads);
  // A plan's second run would pack a copy of the weights, so each input gets a plan of its own.
  std::vector<float> expected;
  for (const TokenIds& ids : inputs)
    append_outputs(reference.graphs[0], {.fuse = false}, *manifest, {&ids, 1}, pool, expected);
  reference = {};
  std::vector<float> found;
  append_outputs(written.graphs[0], {}, *manifest, inputs, pool, found);
  if (found.size() != expected.size())
    fail(ErrorCode::CheckFailed, "the written file's outputs have changed shape");

  OutputDifference difference;
  for (size_t index = 0; index < expected.size(); ++index) {
    if (expected[index] < kMaskedLogit) continue;
    difference.largest = std::max<double>(difference.largest, std::abs(found[index] - expected[index]));
    difference.largest_value = std::max<double>(difference.largest_value, std::abs(expected[index]));
  }
  return difference;
}

}  // namespace textlite::exporter
