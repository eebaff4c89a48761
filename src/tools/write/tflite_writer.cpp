#include "tools/write/tflite_writer.h"

#include <tflite_model_generated.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/tflite/option_tables.h"
#include "device/tflite/stored_zip.h"
#include "tools/io/text.h"
#include "tools/write/releases.h"

namespace textlite {
namespace {

using flatbuffers::Offset;
using RawField = ForeignOptions::Field;

template <typename T>
void add_option(int id, int32_t default_value, const T& value, std::vector<RawField>& fields) {
  if (value == static_cast<T>(default_value)) return;
  fields.push_back({id, sizeof(T) == 1 ? FieldLayout::Scalar1 : FieldLayout::Scalar4,
                    Bytes::copy({reinterpret_cast<const char*>(&value), sizeof(T)})});
}

void add_option(int id, int32_t /*default_value*/, const std::vector<int32_t>& values,
                std::vector<RawField>& fields) {
  fields.push_back({id, FieldLayout::Vector4, Bytes::own(values)});
}

/// Spells a known operator's options in the form that an unknown one's are kept in. The tag is 0 if it has
/// none.
ForeignOptions raw_options(const Operator& op) {
  if (op.foreign_options && !is_known(op.code)) {
    if (op.foreign_options->complete) return *op.foreign_options;
    fail(
        ErrorCode::Unsupported,
        "{} has options that are newer than this version of textlite, which therefore cannot write the model",
        operator_name(op));
  }
  const OptionTable table = option_table_of(op.code);
  ForeignOptions raw{.tag = table.tag};
  for (int id = 0; const OptionField& field : table.fields) {
    std::visit([&](auto member) { add_option(id, field.default_value, op.options.*member, raw.fields); },
               field.member);
    ++id;
  }
  return raw;
}

Offset<void> write_sequence(const RawField& field, flatbuffers::FlatBufferBuilder& builder) {
  if (field.layout == FieldLayout::String)
    return builder.CreateString(std::string(field.value.text())).Union();
  const size_t size = element_size(field.layout);
  uint8_t* elements = nullptr;
  const auto offset = builder.CreateUninitializedVector(field.value.size() / size, size, &elements);
  std::ranges::copy(field.value.view(), elements);
  return offset;
}

template <typename T>
void add_scalar(const RawField& field, flatbuffers::FlatBufferBuilder& builder) {
  T value = 0;
  std::memcpy(&value, field.value.data(), sizeof(T));
  builder.AddElement<T>(flatbuffers::FieldIndexToOffset(field.id), value);
}

uint32_t write_raw_table(const std::vector<RawField>& fields, flatbuffers::FlatBufferBuilder& builder) {
  const std::vector<Offset<void>> sequences = io::transformed(fields, [&](const RawField& field) {
    return is_scalar(field.layout) ? 0 : write_sequence(field, builder);
  });
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (size_t index = 0; const RawField& field : fields) {
    if (field.layout == FieldLayout::Scalar1) add_scalar<uint8_t>(field, builder);
    if (field.layout == FieldLayout::Scalar4) add_scalar<uint32_t>(field, builder);
    if (field.layout == FieldLayout::Scalar8) add_scalar<uint64_t>(field, builder);
    builder.AddOffset(flatbuffers::FieldIndexToOffset(field.id), sequences[index++]);
  }
  return builder.EndTable(start);
}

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
    return builder_.CreateVector(io::transformed(items, write));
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
    const ForeignOptions options = raw_options(op);
    const Offset<wire::Opaque> table = options.tag == 0 ? 0 : write_raw_table(options.fields, builder_);
    const bool is_second = options.second_union;
    return wire::CreateOperator(builder_, kind, inputs, outputs, is_second ? 0 : options.tag,
                                is_second ? 0 : table, custom, intermediates, /*custom_options_offset=*/0,
                                /*custom_options_size=*/0, is_second ? options.tag : 0,
                                is_second ? table : 0);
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

constexpr size_t kLargestInlineFile = (size_t{1} << 31) - 2;
constexpr size_t kLargestZip = size_t{1} << 30;
constexpr size_t kWriteChunk = size_t{4} << 20;

constexpr uint16_t kZipVersion = 10;
constexpr uint16_t kZipNamesAreUtf8 = 1 << 11;
constexpr uint16_t kZipFirstDay = (1 << 5) | 1;  // 1 January 1980, so that the bytes never vary

/// Appends each number in little-endian order, at the width of its type.
template <typename... Numbers>
void append_numbers(std::string& bytes, Numbers... numbers) {
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
}

/// The fields that an entry's header and its record in the directory have in common.
std::string zip_entry_fields(const NamedBytes& entry) {
  const auto size = static_cast<uint32_t>(entry.bytes.size());
  std::string fields;
  append_numbers(fields, kZipVersion, kZipNamesAreUtf8, /*method=*/uint16_t{0}, /*time=*/uint16_t{0},
                 kZipFirstDay, zip::checksum(entry.bytes.view()), /*packed size=*/size, size,
                 static_cast<uint16_t>(entry.name.size()), /*extra size=*/uint16_t{0});
  return fields;
}

void check_zip_limits(const std::vector<NamedBytes>& entries) {
  size_t total = 0;
  bool names_fit = entries.size() < UINT16_MAX;
  for (const NamedBytes& entry : entries) {
    total += entry.bytes.size() + entry.name.size();
    names_fit &= entry.name.size() <= UINT16_MAX;
  }
  if (total > kLargestZip || !names_fit) {
    fail(ErrorCode::TooLarge, "a model can pack at most 1 GiB, in fewer than 65535 files");
  }
}

void append_zip(const std::vector<NamedBytes>& entries, FilePieces& file) {
  if (entries.empty()) return;
  check_zip_limits(entries);
  // Offsets count from the start of the file wherever they fit 32 bits, and else from the start of the zip.
  const size_t origin = file.size > kLargestInlineFile ? file.size : 0;
  std::string directory;
  for (const NamedBytes& entry : entries) {
    const std::string fields = zip_entry_fields(entry);
    append_numbers(directory, zip::kDirectoryMark, kZipVersion);
    directory += fields;
    append_numbers(directory, /*comment size=*/uint16_t{0}, /*disk=*/uint16_t{0}, /*is text=*/uint16_t{0},
                   /*permissions=*/uint32_t{0}, static_cast<uint32_t>(file.size - origin));
    directory += entry.name;

    std::string header;
    append_numbers(header, zip::kEntryMark);
    file.append(Bytes::copy(header.append(fields).append(entry.name)));
    file.append(entry.bytes);
  }
  const auto count = static_cast<uint16_t>(entries.size());
  append_numbers(directory, zip::kEndMark, /*disks=*/uint32_t{0}, count, count,
                 static_cast<uint32_t>(directory.size()), static_cast<uint32_t>(file.size - origin),
                 /*comment size=*/uint16_t{0});
  file.append(Bytes::copy(directory));
}

FilePieces lay_out_file(const ModelFile& model, ConstantPlacement placement = ConstantPlacement::Inline) {
  FilePieces file = lay_out_model(model, placement);
  append_zip(model.packed_files, file);
  const bool fits = placement == ConstantPlacement::Behind || file.size <= kLargestInlineFile;
  return fits ? file : lay_out_file(model, ConstantPlacement::Behind);
}

}  // namespace

FilePieces lay_out_model(const ModelFile& model, ConstantPlacement placement) {
  return ModelLayout(placement).lay_out(model);
}

void write_tflite(const ModelFile& model, OutputFile& file) {
  for (const Bytes& piece : lay_out_file(model).pieces) {
    for (size_t done = 0; done < piece.size(); done += kWriteChunk) {
      const Bytes chunk = piece.slice(done, std::min(kWriteChunk, piece.size() - done));
      file.write(chunk.view());
      chunk.release_pages();
    }
  }
}

Bytes tflite_bytes(const ModelFile& model) {
  const FilePieces file = lay_out_file(model);
  std::vector<uint8_t> bytes;
  bytes.reserve(file.size);
  for (const Bytes& piece : file.pieces) bytes.insert(bytes.end(), piece.view().begin(), piece.view().end());
  return Bytes::own(std::move(bytes));
}

size_t tflite_size(const ModelFile& model) { return lay_out_file(model).size; }

}  // namespace textlite
