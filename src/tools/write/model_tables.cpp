#include "tools/write/model_tables.h"

#include <tflite_model_generated.h>

#include <algorithm>
#include <map>

#include "tools/write/operator_versions.h"
#include "tools/write/options_writer.h"
#include "tools/write/releases.h"

namespace textlite {
namespace {

using flatbuffers::Offset;

constexpr size_t kBufferAlignment = 64;
constexpr int32_t kLargestByteCode = 127;
constexpr const char* kRuntimeVersionEntry = "min_runtime_version";
constexpr const char* kBufferLocationEntry = "buffer_location";

std::vector<NamedBytes> metadata_to_write(const ModelFile& model, ConstantPlacement placement) {
  std::vector<NamedBytes> entries = model.metadata;
  std::string version = oldest_runtime(model).release.to_string();
  version.resize(16, '\0');
  set_entry(entries, kRuntimeVersionEntry, Bytes::copy(version));
  std::erase_if(entries, [](const NamedBytes& entry) { return entry.name == kBufferLocationEntry; });
  if (placement == ConstantPlacement::Behind) {
    entries.push_back({kBufferLocationEntry, Bytes::copy("outside flatbuffers")});
  }
  return entries;
}

/// FlatBuffers' builder would copy the weights. So it gets stand-ins for them, and once the size of the
/// tables is known, each stand-in is overwritten with the place of the real bytes.
class ModelLayout {
 public:
  explicit ModelLayout(ConstantPlacement placement) : placement_(placement) {}

  FilePieces lay_out(const ModelFile& model) {
    const auto metadata = list(metadata_to_write(model, placement_), [&](const NamedBytes& entry) {
      return wire::CreateNamedIndex(builder_, text(entry.name), buffer_index(entry.bytes));
    });
    inline_count_ = placement_ == ConstantPlacement::Inline ? SIZE_MAX : buffers_.size();
    const auto graphs = list(model.graphs, [&](const Graph& graph) { return write_graph(graph); });
    const auto signatures =
        list(model.signatures, [&](const Signature& each) { return write_signature(each); });
    const auto kinds = builder_.CreateVector(kinds_);
    const auto buffers = write_buffer_stand_ins();
    const auto description = text(model.description);
    wire::FinishModelBuffer(builder_, wire::CreateModel(builder_, /*format_version=*/3, kinds, graphs,
                                                        description, buffers, metadata, signatures));
    return place_buffers();
  }

 private:
  template <typename Item, typename Write>
  Offset<flatbuffers::Vector<std::invoke_result_t<Write, const Item&>>> list(const std::vector<Item>& items,
                                                                             const Write& write) {
    std::vector<std::invoke_result_t<Write, const Item&>> offsets;
    offsets.reserve(items.size());
    for (const Item& item : items) offsets.push_back(write(item));
    return builder_.CreateVector(offsets);
  }

  Offset<flatbuffers::String> text(const std::string& value) { return builder_.CreateString(value); }

  template <typename T>
  Offset<flatbuffers::Vector<T>> unless_empty(const std::vector<T>& values) {
    return values.empty() ? 0 : builder_.CreateVector(values);
  }

  Offset<flatbuffers::Vector<int32_t>> dimensions(const Shape& shape) {
    return builder_.CreateVector(shape.begin(), shape.rank());
  }

  uint32_t buffer_index(const Bytes& bytes) {
    if (bytes.empty()) return 0;
    const auto [entry, is_new] = buffer_indexes_.try_emplace({bytes.data(), bytes.size()}, buffers_.size());
    if (is_new) buffers_.push_back(bytes);
    return entry->second;
  }

  /// Symmetric weights have eight bytes of zeros for each scale, so tensors share those vectors.
  Offset<flatbuffers::Vector<int64_t>> zero_points(const Quantization& quantization) {
    if (quantization.scales.empty()) return 0;
    std::vector<int64_t> values = quantization.zero_points;
    values.resize(quantization.scales.size(), quantization.zero_point());
    if (std::ranges::count(values, 0) != values.size()) return builder_.CreateVector(values);
    auto& shared = zeros_by_count_[values.size()];
    if (shared.IsNull()) shared = builder_.CreateVector(values);
    return shared;
  }

  Offset<wire::Quantization> write_quantization(const Quantization& quantization) {
    if (quantization == Quantization()) return 0;
    const auto minimums = unless_empty(quantization.minimums);
    const auto maximums = unless_empty(quantization.maximums);
    const auto scales = unless_empty(quantization.scales);
    const auto zeros = zero_points(quantization);
    if (quantization.block_size == 0) {
      return wire::CreateQuantization(builder_, minimums, maximums, scales, zeros,
                                      wire::QuantizationForm::NONE, 0, quantization.axis);
    }
    const auto blocks = wire::CreateBlocks(builder_, quantization.block_scales,
                                           quantization.block_zero_points, quantization.block_size);
    return wire::CreateQuantization(builder_, minimums, maximums, scales, zeros,
                                    wire::QuantizationForm::Blocks, blocks.Union(), quantization.axis);
  }

  Offset<wire::Tensor> write_tensor(const Tensor& tensor) {
    const auto shape = dimensions(tensor.shape);
    const auto name = text(tensor.name);
    const auto quantization = write_quantization(tensor.quantization);
    const auto signature = tensor.signature ? dimensions(*tensor.signature) : 0;
    return wire::CreateTensor(builder_, shape, static_cast<int8_t>(tensor.type), buffer_index(tensor.data),
                              name, quantization, tensor.is_variable, /*sparsity=*/0, signature,
                              tensor.has_rank);
  }

  uint32_t kind_index(const Operator& op, int32_t version) {
    const auto code = static_cast<int32_t>(op.code);
    const auto [entry, is_new] = kind_indexes_.try_emplace({code, version, op.custom_name}, kinds_.size());
    if (is_new) {
      kinds_.push_back(
          wire::CreateOperatorKind(builder_, static_cast<int8_t>(std::min(code, kLargestByteCode)),
                                   op.code == OpCode::Custom ? text(op.custom_name) : 0, version, code));
    }
    return entry->second;
  }

  Offset<flatbuffers::Vector<uint8_t>> custom_options(const Bytes& bytes) {
    if (bytes.empty()) return 0;
    builder_.ForceVectorAlignment(bytes.size(), 1, sizeof(uint64_t));
    return builder_.CreateVector(bytes.data(), bytes.size());
  }

  Offset<wire::Operator> write_operator(const Operator& op, const Graph& graph) {
    const uint32_t kind = kind_index(op, operator_version(op, graph));
    const auto inputs = builder_.CreateVector(op.inputs);
    const auto outputs = builder_.CreateVector(op.outputs);
    const auto intermediates = unless_empty(op.intermediates);
    const auto custom = custom_options(op.custom_options);
    const WrittenOptions options = write_options(op, builder_);
    const WrittenOptions first = options.second_union ? WrittenOptions() : options;
    const WrittenOptions second = options.second_union ? options : WrittenOptions();
    return wire::CreateOperator(
        builder_, kind, inputs, outputs, first.tag, first.table, custom, intermediates,
        /*custom_options_offset=*/0, /*custom_options_size=*/0, second.tag, second.table);
  }

  Offset<wire::Graph> write_graph(const Graph& graph) {
    const auto tensors = list(graph.tensors, [&](const Tensor& tensor) { return write_tensor(tensor); });
    const auto operators =
        list(graph.operators, [&](const Operator& op) { return write_operator(op, graph); });
    // LiteRT resolves every listed operator, used or not. That guards a file whose only blocks are a table's.
    if (std::ranges::any_of(graph.tensors,
                            [](const Tensor& each) { return each.quantization.block_size > 0; }))
      kind_index({.code = OpCode::FullyConnected}, kBlockwiseVersion);
    const auto inputs = builder_.CreateVector(graph.inputs);
    const auto outputs = builder_.CreateVector(graph.outputs);
    return wire::CreateGraph(builder_, tensors, inputs, outputs, operators, text(graph.name));
  }

  Offset<wire::Signature> write_signature(const Signature& signature) {
    const auto write_name = [&](const NamedTensor& entry) {
      return wire::CreateNamedIndex(builder_, text(entry.name), entry.tensor);
    };
    const auto inputs = list(signature.inputs, write_name);
    const auto outputs = list(signature.outputs, write_name);
    return wire::CreateSignature(builder_, inputs, outputs, text(signature.key), signature.graph);
  }

  Offset<flatbuffers::Vector<Offset<wire::Buffer>>> write_buffer_stand_ins() {
    const auto no_data = builder_.CreateVector(std::vector<uint8_t>());
    std::vector<Offset<wire::Buffer>> tables{wire::CreateBuffer(builder_)};
    for (size_t index = 1; index < buffers_.size(); ++index) {
      tables.push_back(index < inline_count_ ? wire::CreateBuffer(builder_, no_data)
                                             : wire::CreateBuffer(builder_, 0, 1, buffers_[index].size()));
    }
    return builder_.CreateVector(tables);
  }

  FilePieces place_buffers() {
    std::vector<uint8_t> tables(builder_.GetBufferPointer(),
                                builder_.GetBufferPointer() + builder_.GetSize());
    FilePieces file{.pieces = {Bytes()}, .size = tables.size()};
    for (size_t index = 1; index < buffers_.size(); ++index) {
      // Zeros fill the gap, but for its last four bytes: a vector begins with its length.
      const size_t start =
          (file.size + sizeof(uint32_t) + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
      std::vector<uint8_t> gap(start - file.size);
      const auto length = static_cast<uint32_t>(buffers_[index].size());
      std::memcpy(&gap[gap.size() - sizeof(length)], &length, sizeof(length));
      file.append(Bytes::own(std::move(gap)));
      file.append(buffers_[index]);
      point_buffer_at(start, index, tables);
    }
    file.pieces[0] = Bytes::own(std::move(tables));
    return file;
  }

  void point_buffer_at(size_t start, size_t index, std::vector<uint8_t>& tables) const {
    const auto* table =
        reinterpret_cast<const flatbuffers::Table*>(wire::GetModel(tables.data())->buffers()->Get(index));
    const bool is_inline = index < inline_count_;
    const size_t field =
        table->GetAddressOf(is_inline ? wire::Buffer::VT_DATA : wire::Buffer::VT_OFFSET) - tables.data();
    if (is_inline) {
      flatbuffers::WriteScalar<uint32_t>(&tables[field], start - sizeof(uint32_t) - field);
    } else {
      flatbuffers::WriteScalar<uint64_t>(&tables[field], start);
    }
  }

  ConstantPlacement placement_;
  flatbuffers::FlatBufferBuilder builder_;
  /// Buffer 0 is always empty. The first `inline_count_` are vectors of the flatbuffer.
  std::vector<Bytes> buffers_{Bytes()};
  size_t inline_count_ = 0;
  std::map<std::pair<const uint8_t*, size_t>, uint32_t> buffer_indexes_;
  std::vector<Offset<wire::OperatorKind>> kinds_;
  std::map<std::tuple<int32_t, int32_t, std::string>, uint32_t> kind_indexes_;
  std::map<size_t, Offset<flatbuffers::Vector<int64_t>>> zeros_by_count_;
};

}  // namespace

FilePieces lay_out_model(const ModelFile& model, ConstantPlacement placement) {
  return ModelLayout(placement).lay_out(model);
}

}  // namespace textlite
