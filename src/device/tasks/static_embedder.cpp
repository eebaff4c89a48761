#include "device/tasks/static_embedder.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/prefetch.h"
#include "device/kernels/elementwise.h"
#include "device/tasks/decode/decoder.h"
#include "device/tasks/session.h"

namespace textlite {
namespace {

/// More would push one another out of the cache.
constexpr size_t kMostRowsAhead = 128;

}  // namespace

std::shared_ptr<const StaticEmbedder> StaticEmbedder::find(const Graph& graph,
                                                           const Preprocessor& preprocessor) {
  const Description& model = preprocessor.description();
  if (model.manifest.token_mean == TokenMean::None || model.task() != Task::FeatureExtraction ||
      !preprocessor.tokenizer())
    return nullptr;
  const Tensor* table = nullptr;
  for (const Operator& op : graph.operators) {
    if (op.code == OpCode::FullyConnected || op.code == OpCode::L2Normalization ||
        graph.tensors[op.outputs[0]].quantization.present())
      return nullptr;
    if (op.code == OpCode::EmbeddingLookup || op.code == OpCode::Gather)
      table = &graph.tensors[op.inputs[op.code == OpCode::Gather ? 0 : 1]];
  }
  const Shape& output = model.outputs[model.heads[0].output].tensor.shape;
  constexpr DType kTypes[] = {DType::Float32, DType::Float16, DType::Int8, DType::Int4};
  if (table == nullptr || !table->is_constant() || table->shape.rank() != 2 || output.rank() < 2 ||
      output[-1] != table->shape[1] || std::ranges::count(kTypes, table->type) == 0) {
    return nullptr;
  }
  return std::make_shared<const StaticEmbedder>(graph, *table, preprocessor);
}

StaticEmbedder::StaticEmbedder(const Graph& graph, const Tensor& table, const Preprocessor& preprocessor)
    : preprocessor_(preprocessor),
      table_{.type = table.type, .shape = table.shape, .data = table.data},
      normalizes_(preprocessor.description().manifest.normalize) {
  if (preprocessor.description().manifest.token_mean == TokenMean::KnownTokens)
    skipped_id_ = preprocessor.tokenizer()->special_ids().unknown;
  const Quantization& quantization = table.quantization;
  const bool is_symmetric =
      std::ranges::all_of(quantization.zero_points, [](int64_t zero) { return zero == 0; });
  if (table.type == DType::Int8 && is_symmetric && quantization.axis == 0 &&
      std::ssize(quantization.scales) == table.shape[0]) {
    row_scales_ = quantization.scales;
  } else if (bits_of(table.type) <= 8) {
    scales_.emplace(graph, table);
  }
}

// The table is larger than the cache, so one text's rows arrive while the next is tokenized.
bool StaticEmbedder::embed(std::span<const std::string_view> texts, const std::optional<std::string>& prompt,
                           float* out) const {
  bool was_cut = false;
  std::vector<int32_t> waiting;
  for (size_t index = 0; index < texts.size(); ++index) {
    Encoding encoding = preprocessor_.encode(texts[index], prompt);
    was_cut |= encoding.truncated;
    if (index > 0) average_rows(waiting, out + (index - 1) * width());
    waiting = std::move(encoding.ids);
    select_rows(waiting);
    prefetch_bytes(out + index * width(), width() * sizeof(float));
  }
  if (!texts.empty()) average_rows(waiting, out + (texts.size() - 1) * width());
  return was_cut;
}

void StaticEmbedder::select_rows(std::vector<int32_t>& ids) const {
  std::erase(ids, skipped_id_);
  for (const int32_t id : ids) {
    if (id < 0 || id >= table_.shape[0])
      fail(ErrorCode::BadInput, "id {} is outside a table of {} rows", id, table_.shape[0]);
  }
  const size_t row_bytes = width() * bits_of(table_.type) / 8;
  for (const int32_t id : std::span(ids).first(std::min(ids.size(), kMostRowsAhead))) {
    prefetch_bytes(table_.data.data() + id * row_bytes, row_bytes);
    if (!row_scales_.empty()) prefetch_bytes(&row_scales_[id], sizeof(float));
  }
}

void StaticEmbedder::average_rows(std::span<const int32_t> ids, float* out) const {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  const size_t count = width();
  std::fill_n(out, count, 0.0F);
  if (!row_scales_.empty()) {
    simd.add_int8_rows(table_.data.as<int8_t>().data(), row_scales_.data(), ids.data(), ids.size(), out,
                       count);
  } else if (table_.type == DType::Float32) {
    for (const int32_t id : ids) simd.add_scaled(&table_.data.as<float>()[id * count], 1, out, count);
  } else {
    std::vector<float> row(count);
    for (const int32_t id : ids) {
      const int64_t first = int64_t{id} * table_.shape[1];
      scales_ ? scales_->dequantize(view_of(table_), table_.type, first, table_.shape[1], row.data())
              : operators::NumberFormat(table_.type).load_into(table_.data.data(), first, count, row.data());
      simd.add_scaled(row.data(), 1, out, count);
    }
  }
  const float divisor = normalizes_ ? std::sqrt(simd.dot(out, out, count)) : static_cast<float>(ids.size());
  const float factor = divisor > 0 ? 1 / divisor : 0;
  simd.binary(kernels::Binary::Mul, kernels::Broadcast::Right, out, &factor, out, count);
}

void Session::embed_statically(std::span<const Example> examples, Receiver receive, Poll poll) {
  constexpr size_t kExamplesBetweenPolls = 256;
  const StaticEmbedder& embedder = *model_.static_embedder();
  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = examples[index];
    const auto embed = [&](std::string_view text, std::vector<float>& vector) {
      return embedder.embed({&text, 1}, example.prompt, vector.data());
    };
    Prediction prediction{.embedding = std::vector<float>(embedder.width())};
    try {
      prediction.truncated = embed(example.text, prediction.embedding);
      if (example.pair) {
        std::vector<float> other(embedder.width());
        prediction.truncated |= embed(*example.pair, other);
        prediction.similarity =
            similarity_of(model_.description().manifest.similarity, prediction.embedding, other);
      }
    } catch (const Error& error) {
      fail_at(example, error);
    }
    receive(index, std::move(prediction));
    if (poll && index % kExamplesBetweenPolls == 0) poll();
  }
}

}  // namespace textlite
