#include "tools/quantize/trim_model.h"

#include <algorithm>
#include <map>
#include <set>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/tasks/description.h"
#include "tools/mediapipe/vocabulary.h"
#include "tools/quantize/layers.h"
#include "tools/quantize/trim_tokenizer.h"

namespace textlite::quantize {
namespace {

class RowTrimmer {
 public:
  RowTrimmer(Graph& graph, std::span<const int32_t> kept) : graph_(graph), kept_(kept) {}

  /// Returns whether there was one.
  bool trim_tables_of(TensorId ids) {
    const std::vector<size_t> lookups = lookups_of(graph_, ids);
    for (const size_t index : lookups) {
      Operator& op = graph_.operators[index];
      trim_rows(op.inputs[weight_use(graph_, op)->input]);
    }
    return !lookups.empty();
  }

  /// `scores` has one for each token. It comes from one FULLY_CONNECTED, or from the sum of several.
  void trim_decoder_of(TensorId scores) {
    std::set<TensorId> untrimmed = {scores};
    for (auto op = graph_.operators.rbegin(); op != graph_.operators.rend(); ++op) {
      if (op->code != OpCode::Add && op->code != OpCode::FullyConnected) continue;
      Tensor& result = graph_.tensors[op->outputs[0]];
      if (result.shape.rank() == 0 || untrimmed.erase(op->outputs[0]) == 0) continue;
      result.shape[-1] = static_cast<int32_t>(kept_.size());
      if (result.signature) (*result.signature)[-1] = result.shape[-1];
      if (op->code == OpCode::Add) {
        untrimmed.insert(op->inputs.begin(), op->inputs.end());
        continue;
      }
      trim_rows(op->inputs[1]);
      if (op->input(2) != kNoTensor) trim_rows(op->inputs[2]);
    }
    if (!untrimmed.empty()) {
      fail(ErrorCode::Unsupported, "the decoder at {} cannot be trimmed; export the model again",
           graph_.tensors[*untrimmed.begin()].name);
    }
  }

 private:
  /// Points `id` at a new constant. Tied weights stay tied.
  void trim_rows(TensorId& id) {
    Tensor tensor = graph_.tensors[id];
    if (!is_float_constant(tensor) || tensor.shape.rank() == 0 ||
        tensor.shape[0] <= std::ranges::max(kept_)) {
      fail(ErrorCode::Damaged, "{} has no row for each of the tokenizer's tokens; export the model again",
           tensor.name);
    }
    const auto [trimmed, is_new] = trimmed_.try_emplace(tensor.data.data());
    if (is_new) {
      const WeightMatrix whole = WeightMatrix::of(tensor);
      std::vector<float> values;
      values.reserve(kept_.size() * whole.columns);
      for (const int32_t row : kept_)
        values.insert(values.end(), whole.row(row), whole.row(row) + whole.columns);
      whole.data.release_pages();
      tensor.shape[0] = static_cast<int32_t>(kept_.size());
      tensor.data = Bytes::own(std::move(values));
      trimmed->second = graph_.add(std::move(tensor));
    }
    id = trimmed->second;
  }

  Graph& graph_;
  std::span<const int32_t> kept_;
  std::map<const void*, TensorId> trimmed_;
};

/// Such as those of a prompt that the graph adds.
void renumber_constant_ids(std::span<const int32_t> old_ids, Graph& graph) {
  for (Tensor& tensor : graph.tensors) {
    if (!tensor.name.starts_with(mediapipe::kTokenIdsPrefix) || tensor.type != DType::Int32) continue;
    std::vector<int32_t> ids;
    for (const int32_t id : tensor.data.as<int32_t>()) {
      ids.push_back(static_cast<int32_t>(std::ranges::find(old_ids, id) - old_ids.begin()));
    }
    tensor.data = Bytes::own(std::move(ids));
  }
}

}  // namespace

TrimmedModel trim_vocabulary(const ModelFile& model, std::vector<std::string> corpus,
                             std::span<const std::string> held_out) {
  const Description description = describe(model);
  Manifest manifest = description.manifest;
  const std::optional<size_t> ids = find_port(description.inputs, {"input_ids"});
  if (manifest.tokenizer.empty() || !ids) {
    fail(ErrorCode::Unsupported,
         "--trim-vocabulary needs a text model that `textlite export` wrote, with its tokenizer");
  }
  for (const Prompt& prompt : manifest.prompts) corpus.push_back(prompt.text);
  const TokenizerSpec whole = parse_tokenizer(manifest.tokenizer);
  const TrimmedTokenizer trimmed = trim_tokenizer(whole, corpus, held_out);

  TrimmedModel result{model, serialize_tokenizer(trimmed.spec), whole.tokens.size(), trimmed.old_ids.size()};
  Graph& graph = result.model.graphs[description.graph];
  RowTrimmer trimmer(graph, trimmed.old_ids);
  if (!trimmer.trim_tables_of(graph.inputs[*ids]))
    fail(ErrorCode::Unsupported, "the model has no word table to trim");
  if (manifest.task == Task::FillMask) trimmer.trim_decoder_of(graph.outputs[description.heads.at(0).output]);
  renumber_constant_ids(trimmed.old_ids, graph);
  drop_unused_tensors(result.model);

  const auto pad = std::find(trimmed.old_ids.begin(), trimmed.old_ids.end(), manifest.pad_id);
  manifest.pad_id = pad == trimmed.old_ids.end() ? 0 : static_cast<int32_t>(pad - trimmed.old_ids.begin());
  manifest.tokenizer = serialize_tokenizer(trimmed.without_held_out);
  write_manifest(manifest, result.model);
  return result;
}

void TrimmedModel::finish(ModelFile& file) const {
  Manifest manifest = describe(file).manifest;
  manifest.tokenizer = tokenizer;
  write_manifest(manifest, file);
}

}  // namespace textlite::quantize
