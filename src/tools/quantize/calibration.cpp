#include "tools/quantize/calibration.h"

#include <cstring>
#include <map>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/runtime/executor.h"
#include "device/tasks/values.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

/// A long text gives many windows. Two of them say enough about it.
constexpr size_t kFeedsOfRow = 2;
constexpr size_t kRowsInLongText = 48;

CalibrationSet empty_calibration(const Description& model) {
  return {.ids_input = find_port(model.inputs, {metadata::kIdsName, "input_ids", "input_word_ids"}),
          .mask_input = find_port(model.inputs, {metadata::kMaskName, "attention_mask", "input_mask"})};
}

/// Sums over tokens, and positions, have their widest range in a text that fills the model.
void add_long_text(const Preprocessor& model, const InputSet& inputs, CalibrationSet& calibration) {
  const Task task = model.description().task();
  if (!calibration.mask_input || (task != Task::FeatureExtraction && task != Task::TextClassification))
    return;
  Example example;
  for (size_t row = 0; row < kRowsInLongText; ++row)
    example.text += inputs.rows[row % inputs.size()].text + ' ';
  calibration.samples.insert(calibration.samples.begin() + 1, model.feeds(example).front().tensors);
}

/// The samples of one graph for another that differs only in its batch size. None if it differs otherwise.
std::vector<Sample> resized_batches(std::vector<Sample> samples, const Graph& graph) {
  for (Sample& sample : samples) {
    if (sample.size() != graph.inputs.size()) return {};
    for (size_t input = 0; input < sample.size(); ++input) {
      const Tensor& wanted = graph.tensors[graph.inputs[input]];
      TensorValue& value = sample[input];
      if (value.shape.rank() > 0 && wanted.shape.rank() > 0) value.shape[0] = wanted.shape[0];
      if (value.type != wanted.type || value.shape != wanted.shape || value.bytes.empty() ||
          bits_of(value.type) == 0)
        return {};
      const size_t period = value.bytes.size();
      value.bytes.resize(byte_size(value.type, value.shape.count()));
      for (size_t index = period; index < value.bytes.size(); ++index)
        value.bytes[index] = value.bytes[index - period];
    }
  }
  return samples;
}

/// Appends the values whose index is below `limit` on each of `axes`.
void append_cropped(const float* values, const Shape& shape, int axis, AxisSet axes, int32_t limit,
                    std::vector<float>& cropped) {
  const int64_t stride = shape.count(axis + 1, shape.rank());
  const int64_t kept = axes[axis] ? std::min(limit, shape[axis]) : shape[axis];
  if ((axes >> (axis + 1)).none()) {
    cropped.insert(cropped.end(), values, values + kept * stride);
    return;
  }
  for (int64_t index = 0; index < kept; ++index) {
    append_cropped(values + index * stride, shape, axis + 1, axes, limit, cropped);
  }
}

ObservedRows crop(const TensorView& tensor, AxisSet axes, int32_t limit, std::vector<float>& buffer) {
  const int rank = tensor.shape.rank();
  if (axes.none()) return {tensor.as<float>(), rank == 0 ? 1 : tensor.shape[-1]};
  buffer.clear();
  append_cropped(tensor.as<float>().data(), tensor.shape, 0, axes, limit, buffer);
  return {buffer, axes[rank - 1] ? std::min(limit, tensor.shape[-1]) : tensor.shape[-1]};
}

bool holds_floats(const TensorView& tensor) { return tensor.type == DType::Float32 && tensor.bytes > 0; }

/// A fingerprint of each tensor's first tokens, for each guess at which of its axes count tokens.
std::map<std::pair<TensorId, unsigned>, size_t> fingerprints(Executor& executor, const Sample& sample,
                                                             TokenCount count) {
  std::map<std::pair<TensorId, unsigned>, size_t> prints;
  std::vector<float> buffer;
  executor.run_observed(views_of(sample), [&](TensorId id, const TensorView& tensor) {
    if (!holds_floats(tensor)) return;
    unsigned candidates = 0;
    for (int axis = 0; axis < tensor.shape.rank(); ++axis) {
      if (tensor.shape[axis] == count.length) candidates |= 1U << axis;
    }
    for (unsigned guess = 0; guess <= candidates; ++guess) {
      if ((guess & ~candidates) != 0) continue;
      const std::span<const float> values = crop(tensor, guess, (count.tokens + 1) / 2, buffer).values;
      prints[{id, guess}] =
          std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    }
  });
  return prints;
}

/// The axes of each tensor that count tokens. Their size does not tell, since a model may be as wide as it is
/// long. So the ids under the padding are changed: cropping the right axes hides that change.
std::map<TensorId, AxisSet> find_token_axes(Executor& executor, const CalibrationSet& calibration) {
  std::map<TensorId, AxisSet> token_axes;
  for (const Sample& sample : calibration.samples) {
    const TokenCount count = count_tokens(calibration, sample);
    if (!count.is_padded() || !calibration.ids_input) continue;
    Sample changed = sample;
    TensorValue& ids = changed[*calibration.ids_input];
    if (ids.shape != sample[*calibration.mask_input].shape) continue;
    const size_t size = byte_size(ids.type, 1);
    for (size_t index = 0; index * size < ids.bytes.size(); ++index) {
      if (index % count.length >= count.tokens) std::memcpy(&ids.bytes[index * size], ids.bytes.data(), size);
    }
    const auto before = fingerprints(executor, sample, count);
    for (const auto& [key, print] : fingerprints(executor, changed, count)) {
      const auto earlier = before.find(key);
      if (earlier == before.end() || earlier->second != print) continue;
      const auto [best, is_first] = token_axes.try_emplace(key.first, key.second);
      if (AxisSet(key.second).count() < best->second.count()) best->second = key.second;
    }
    break;
  }
  return token_axes;
}

std::vector<bool> depends_on_weights(const Graph& graph) {
  std::vector<bool> depends(graph.tensors.size());
  for (const Operator& op : graph.operators) {
    const bool inherits =
        std::ranges::any_of(op.inputs, [&](TensorId id) { return id != kNoTensor && depends[id]; });
    for (const TensorId id : op.outputs) depends[id] = inherits || weight_use(graph, op);
  }
  return depends;
}

void observe_masked_token(Executor& executor, const Graph& graph, const CalibrationSet& calibration,
                          Observer observe) {
  Sample sample = calibration.samples.front();
  TensorValue& mask = sample[*calibration.mask_input];
  std::fill(mask.bytes.end() - std::min(mask.bytes.size(), byte_size(mask.type, 1)), mask.bytes.end(), 0);
  const std::vector<bool> skipped = depends_on_weights(graph);
  std::vector<float> unused;
  executor.run_observed(views_of(sample), [&](TensorId id, const TensorView& tensor) {
    if (holds_floats(tensor) && !skipped[id]) observe(id, crop(tensor, {}, 0, unused));
  });
}

}  // namespace

CalibrationSet calibration_of(const Preprocessor& model, const InputSet& inputs) {
  CalibrationSet calibration = empty_calibration(model.description());
  for (size_t row = 0; row < inputs.size(); ++row) {
    Example example = inputs.example(model.description(), row);
    if (!inputs.tensors.empty()) {
      calibration.samples.push_back(std::move(example.tensors));
      continue;
    }
    std::vector<Feed> feeds = model.feeds(example);
    feeds.resize(std::min(feeds.size(), kFeedsOfRow));
    for (Feed& feed : feeds) calibration.samples.push_back(std::move(feed.tensors));
  }
  return calibration;
}

std::vector<CalibrationSet> calibration_by_graph(const ModelFile& file, std::span<const InputSet> inputs) {
  std::vector<CalibrationSet> calibration(inputs.size());
  if (inputs.empty()) return calibration;
  for (const Description& signature : describe_each_graph(file)) {
    const InputSet& rows = inputs[signature.graph];
    CalibrationSet& samples = calibration[signature.graph] = empty_calibration(signature);
    samples.samples = rows.tensors;
    if (!rows.tensors.empty() || rows.size() == 0) continue;
    const Preprocessor model(file);
    samples = calibration_of(model, rows);
    add_long_text(model, rows, samples);
  }
  for (size_t graph = 0; graph < calibration.size(); ++graph) {
    for (size_t donor = 0; donor < calibration.size() && calibration[graph].samples.empty(); ++donor) {
      calibration[graph].samples = resized_batches(calibration[donor].samples, file.graphs[graph]);
    }
  }
  return calibration;
}

TokenCount count_tokens(const CalibrationSet& calibration, const Sample& sample) {
  if (!calibration.mask_input || sample[*calibration.mask_input].shape.rank() == 0) return {};
  const TensorView mask = sample[*calibration.mask_input].view();
  const std::vector<float> values = real_values(mask, {});
  TokenCount count{.length = mask.shape[-1]};
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index] != 0) count.tokens = std::max<int32_t>(count.tokens, index % count.length + 1);
  }
  return count;
}

void observe_samples(const Graph& graph, const CalibrationSet& calibration, ThreadPool& threads,
                     Reporter& reporter, Observer observe) {
  if (calibration.samples.empty()) return;
  const auto plan = in_context("calibration has to run the model, unlike fp16 and int8-dynamic",
                               [&] { return std::make_unique<Plan>(graph, PlanOptions{.fuse = false}); });
  Executor executor(*plan, threads);
  std::map<TensorId, AxisSet> token_axes = find_token_axes(executor, calibration);
  std::vector<float> buffer;
  uint64_t done = 0;
  for (const Sample& sample : calibration.samples) {
    const TokenCount count = count_tokens(calibration, sample);
    in_context(fmt::format("calibration sample {}", done + 1), [&] {
      executor.run_observed(views_of(sample), [&](TensorId id, const TensorView& tensor) {
        if (!holds_floats(tensor)) return;
        observe(id, crop(tensor, count.is_padded() ? token_axes[id] : AxisSet(), count.tokens, buffer));
      });
    });
    reporter.progress("calibrating", ++done, calibration.samples.size());
  }
  if (calibration.mask_input) observe_masked_token(executor, graph, calibration, observe);
}

}  // namespace textlite::quantize
