#include "tools/inspect/byte_shares.h"

#include <algorithm>
#include <map>
#include <set>

#include "device/base/error.h"
#include "device/tasks/manifest.h"
#include "device/tflite/metadata.h"

namespace textlite::inspect {
namespace {

constexpr const char* kScalesPart = "quantization scales";

/// Null for an operand that is not a table or weights.
const char* use_of_operand(const Operator& op, size_t operand) {
  const bool is_table = (operand == 0 && (op.code == OpCode::Gather || op.code == OpCode::GatherNd)) ||
                        (operand == 1 && op.code == OpCode::EmbeddingLookup) ||
                        op.custom_name == "KmeansEmbeddingLookup";
  if (is_table) return "embedding tables";
  if (op.code == OpCode::BatchMatmul || (operand == 1 && op.code == OpCode::FullyConnected))
    return "linear weights";
  if (operand == 1 && (op.code == OpCode::Conv2d || op.code == OpCode::DepthwiseConv2d))
    return "convolution weights";
  return nullptr;
}

/// For each tensor, what its first user does with it, looking through DEQUANTIZE.
std::vector<const char*> uses_of_tensors(const Graph& graph) {
  std::vector<const char*> uses(graph.tensors.size());
  for (auto op = graph.operators.rbegin(); op != graph.operators.rend(); ++op) {
    const bool passes_on = op->code == OpCode::Dequantize && !op->outputs.empty();
    for (size_t operand = 0; operand < op->inputs.size(); ++operand) {
      const char* use = passes_on ? uses[op->outputs[0]] : use_of_operand(*op, operand);
      if (use != nullptr && op->inputs[operand] != kNoTensor) uses[op->inputs[operand]] = use;
    }
  }
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.quantization.block_size > 0) uses[tensor.quantization.block_scales] = kScalesPart;
  }
  return uses;
}

class ShareCounter {
 public:
  void add_graph(const Graph& graph) {
    const std::vector<const char*> uses = uses_of_tensors(graph);
    for (size_t id = 0; id < uses.size(); ++id) {
      const Tensor& tensor = graph.tensors[id];
      bytes_[kScalesPart] += tensor.quantization.scales.size() * sizeof(float);
      if (!tensor.is_constant() || !counted_.insert(tensor.data.data()).second) continue;
      add_constant(tensor, uses[id]);
    }
  }

  void add(const std::string& name, size_t bytes) { bytes_[name] += bytes; }

  ByteShares finish(uint64_t file_size) {
    uint64_t rest = file_size;
    for (const auto& [name, bytes] : bytes_) rest -= std::min(rest, bytes);
    bytes_["graph structure"] = rest;
    for (const auto& [name, bytes] : bytes_) {
      if (bytes > 0) shares_.parts.push_back({name, bytes});
    }
    std::ranges::stable_sort(shares_.parts, std::greater(), &ByteShares::Part::bytes);
    return shares_;
  }

 private:
  void add_constant(const Tensor& tensor, const char* use) {
    if (use == kScalesPart) return add(kScalesPart, tensor.data.size());
    add(use == nullptr ? "other constants" : fmt::format("{} ({})", use, name_of(tensor.type)),
        tensor.data.size());
    const bool is_real = tensor.type == DType::Float32 || tensor.type == DType::Float16;
    if (use != nullptr || is_real || tensor.quantization.present())
      shares_.parameters += tensor.shape.count();
  }

  std::map<std::string, uint64_t> bytes_;
  std::set<const uint8_t*> counted_;
  ByteShares shares_;
};

}  // namespace

ByteShares byte_shares(const ModelFile& model, uint64_t file_size) {
  ShareCounter counter;
  for (const Graph& graph : model.graphs) counter.add_graph(graph);
  for (const NamedBytes& entry : model.metadata) {
    counter.add(entry.name == kManifestEntry ? "textlite's tokenizer and labels" : "metadata",
                entry.bytes.size());
  }
  for (const NamedBytes& file : model.packed_files)
    counter.add("packed file " + file.name, file.bytes.size());
  return counter.finish(file_size);
}

}  // namespace textlite::inspect
