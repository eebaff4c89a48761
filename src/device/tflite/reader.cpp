#include "device/tflite/reader.h"

#include <tflite_model_generated.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/sizes.h"
#include "device/graph/op_table.h"
#include "device/graph/string_tensor.h"
#include "device/tflite/option_tables.h"
#include "device/tflite/stored_zip.h"
#include "device/tflite/wire_source.h"

namespace textlite {
namespace {

using flatbuffers::VectorLength;

constexpr uint32_t kTfliteFormatVersion = 3;

constexpr uint64_t kMaxModelBytes = std::min(uint64_t{16} << 30, kMaxObjectBytes);
/// Of tensors, and of operators, in all graphs together. An encoder of 24 layers has under 5,000.
constexpr size_t kMaxGraphParts = 100'000;
/// Of graphs, signatures and metadata entries, and of the inputs or outputs of one graph or signature.
constexpr size_t kMaxListed = 1024;

void check_constant(const Tensor& tensor, int64_t count) {
  if (tensor.type == DType::String) {
    const StringTensor strings(view_of(tensor));
  } else if (bits_of(tensor.type) > 0 && tensor.data.size() != byte_size(tensor.type, count)) {
    fail(ErrorCode::Damaged, "it holds {} bytes, but {} {} needs {}", tensor.data.size(),
         name_of(tensor.type), tensor.shape.to_string(), byte_size(tensor.type, count));
  }
}

void check_scales(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  const size_t count = quantization.scales.size();
  if (quantization.zero_points.size() != count) {
    fail(ErrorCode::Damaged, "it has {} scales but {} zero points", count, quantization.zero_points.size());
  }
  const int axis = quantization.axis;
  const bool has_axis = axis >= 0 && axis < std::max(tensor.shape.rank(), 1);
  if (!has_axis || (count > 1 && count != tensor.shape[axis])) {
    fail(ErrorCode::Damaged, "its {} scales do not fit axis {} of the shape {}", count, axis,
         tensor.shape.to_string());
  }
  if (!std::ranges::all_of(quantization.scales, [](float scale) { return std::isfinite(scale); })) {
    fail(ErrorCode::Damaged, "one of its scales is not a finite number");
  }
  // Wider than the type's own range, since old files keep signed values in unsigned tensors.
  const int64_t limit = int64_t{1} << std::clamp(bits_of(tensor.type), 8, 31);
  for (const int64_t zero_point : quantization.zero_points) {
    if (zero_point <= -limit || zero_point >= limit) {
      fail(ErrorCode::Damaged, "its zero point {} does not fit {}", zero_point, name_of(tensor.type));
    }
  }
}

void check_blocks(const Tensor& tensor, const Graph& graph) {
  const Quantization& quantization = tensor.quantization;
  if (tensor.shape.rank() == 0 || tensor.shape[-1] % quantization.block_size != 0) {
    fail(ErrorCode::Damaged, "blocks of {} do not divide the shape {}", quantization.block_size,
         tensor.shape.to_string());
  }
  const int64_t blocks = tensor.shape.count() / quantization.block_size;
  const auto has_value_for_each_block = [&](TensorId id) {
    return id >= 0 && id < graph.tensors.size() && graph.tensors[id].is_constant() &&
           graph.tensors[id].shape.count() == blocks;
  };
  if (!has_value_for_each_block(quantization.block_scales) ||
      (quantization.block_zero_points != kNoTensor &&
       !has_value_for_each_block(quantization.block_zero_points))) {
    fail(ErrorCode::Damaged, "it lacks a scale or a zero point for some of its {} blocks", blocks);
  }
  if (const DType type = graph.tensors[quantization.block_scales].type; type != DType::Float16) {
    fail(ErrorCode::Unsupported, "its blocks have {} scales, and textlite reads only float16", name_of(type));
  }
}

/// Throws unless a constant has the size of its type and shape, and the quantization parameters fit.
void check_tensor(const Tensor& tensor, const Graph& graph) {
  const int64_t count = tensor.shape.count();
  if (tensor.is_constant()) check_constant(tensor, count);
  if (!tensor.quantization.scales.empty()) check_scales(tensor);
  if (tensor.quantization.block_size > 0) check_blocks(tensor, graph);
}

void check_count(size_t count, size_t limit, std::string_view what) {
  if (count <= limit) return;
  fail(ErrorCode::TooLarge, "the model has {} {}, past the limit of {}; run it on LiteRT", count, what,
       limit);
}

void check_counts(const wire::Model& model) {
  check_count(VectorLength(model.graphs()), kMaxListed, "graphs");
  check_count(VectorLength(model.signatures()), kMaxListed, "signatures");
  check_count(VectorLength(model.metadata()), kMaxListed, "metadata entries");
  size_t tensors = 0;
  size_t operators = 0;
  for (size_t index = 0; index < VectorLength(model.graphs()); ++index) {
    tensors += VectorLength(model.graphs()->Get(index)->tensors());
    operators += VectorLength(model.graphs()->Get(index)->operators());
  }
  check_count(tensors, kMaxGraphParts, "tensors");
  check_count(operators, kMaxGraphParts, "operators");
  check_count(VectorLength(model.buffers()), 2 * kMaxGraphParts, "buffers");
}

template <typename GraphOrSignature>
void check_port_counts(const GraphOrSignature& stored) {
  check_count(VectorLength(stored.inputs()), kMaxListed, "inputs");
  check_count(VectorLength(stored.outputs()), kMaxListed, "outputs");
}

/// Like `in_context`, but the place is put into words only if `action` throws.
template <typename Place, typename Action>
decltype(auto) at_place(const Place& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", place(), error.what());
  }
}

size_t checked_index(int64_t index, size_t count, std::string_view what) {
  if (index < 0 || index >= count) fail(ErrorCode::Damaged, "it names {} {}, of {}", what, index, count);
  return index;
}

size_t alignment_of(DType type) {
  return type == DType::String ? sizeof(int32_t) : std::clamp(bits_of(type) / 8, 1, 8);
}

class ModelReader {
 public:
  // A table that is not shared takes at least 8 bytes, with the offset that leads to it.
  explicit ModelReader(const Bytes& file) : source_(file, std::min<size_t>(file.size() / 8, 1 << 24)) {}

  BareModel read() {
    const auto* stored = source_.verified_root<wire::Model>(wire::ModelIdentifier());
    if (stored == nullptr) fail(ErrorCode::Damaged, "its tables do not lie within its {} bytes", size());
    if (stored->format_version() != kTfliteFormatVersion) {
      fail(ErrorCode::Unsupported,
           "it is in version {} of the .tflite format, and textlite reads version {}; a newer textlite may "
           "read it",
           stored->format_version(), kTfliteFormatVersion);
    }
    check_counts(*stored);
    buffers_ = source_.each(stored->buffers(), [&](const wire::Buffer& buffer) {
      return inline_or_behind(buffer.data(), buffer.offset(), buffer.size());
    });
    kinds_ = source_.each(stored->operator_kinds(), [](const wire::OperatorKind& kind) { return &kind; });

    ModelFile model;
    model.description = source_.text(stored->description());
    model.graphs =
        source_.each(stored->graphs(), [&](const wire::Graph& graph) { return read_graph(graph); });
    if (model.graphs.empty()) fail(ErrorCode::Damaged, "it holds no graph");
    model.signatures = source_.each(stored->signatures(), [&](const wire::Signature& signature) {
      return in_context("a signature", [&] { return read_signature(signature, model); });
    });
    model.metadata = source_.each(stored->metadata(), [&](const wire::NamedIndex& entry) {
      return NamedBytes{source_.text(entry.name()),
                        buffers_[checked_index(entry.index(), buffers_.size(), "metadata buffer")]};
    });
    return {std::move(model), has_buffers_behind_};
  }

 private:
  size_t size() const { return source_.bytes().size(); }

  /// Offsets of 0 and 1 are placeholders.
  Bytes inline_or_behind(const flatbuffers::Vector<uint8_t>* data, uint64_t offset, uint64_t length) {
    if (offset <= 1 || length == 0) return source_.view(data);
    has_buffers_behind_ = true;
    if (offset > size() || length > size() - offset) {  // before they are narrowed to a size_t
      fail(ErrorCode::Damaged, "{} bytes at offset {} lie past the end ({} bytes)", length, offset, size());
    }
    return source_.bytes().slice(static_cast<size_t>(offset), static_cast<size_t>(length));
  }

  Graph read_graph(const wire::Graph& stored) {
    check_port_counts(stored);
    Graph graph;
    graph.name = source_.text(stored.name());
    size_t index = 0;
    graph.tensors = source_.each(stored.tensors(), [&](const wire::Tensor& tensor) {
      ++index;
      return at_place([&] { return fmt::format("tensor {}", index - 1); },
                      [&] { return read_tensor(tensor); });
    });
    for (const Tensor& tensor : graph.tensors) {
      if (tensor.type == DType::String) source_.charge(tensor.data.size());
      at_place([&] { return fmt::format("tensor '{}'", tensor.name); }, [&] { check_tensor(tensor, graph); });
    }
    graph.inputs = in_context("the inputs", [&] { return read_ids(stored.inputs(), graph, false); });
    graph.outputs = in_context("the outputs", [&] { return read_ids(stored.outputs(), graph, false); });
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const TensorId id : *ports) source_.charge(graph.tensors[id].name.size());
    }
    index = 0;
    graph.operators = source_.each(stored.operators(), [&](const wire::Operator& stored_op) {
      Operator op = read_kind(stored_op);
      at_place([&] { return fmt::format("operator {} ({})", index, operator_name(op)); },
               [&] { read_operands(stored_op, graph, op); });
      ++index;
      return op;
    });
    return graph;
  }

  Tensor read_tensor(const wire::Tensor& stored) {
    if (stored.sparsity() != nullptr || stored.external_buffer() != 0) {
      fail(ErrorCode::Unsupported, "textlite cannot read weights that are {}; convert the model without that",
           stored.sparsity() != nullptr ? "stored sparsely" : "kept in another file");
    }
    Tensor tensor;
    tensor.name = source_.text(stored.name());
    tensor.type = static_cast<DType>(stored.type());
    tensor.shape = Shape(source_.values(stored.shape()));
    tensor.signature = varying_shape(tensor.shape, source_.values(stored.signature()));
    if (stored.quantization() != nullptr) tensor.quantization = read_quantization(*stored.quantization());
    if (stored.buffer() != 0) tensor.data = constant(stored.buffer(), alignment_of(tensor.type));
    tensor.is_variable = stored.is_variable();
    tensor.has_rank = stored.has_rank();
    return tensor;
  }

  static std::optional<Shape> varying_shape(Shape shape, const std::vector<int32_t>& signature) {
    if (signature.size() != shape.rank() || std::ranges::count(signature, -1) == 0) return std::nullopt;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (signature[axis] == -1) shape[axis] = -1;
    }
    return shape;
  }

  /// A misaligned buffer is replaced by its copy, so that the tensors that share it go on sharing.
  Bytes constant(uint32_t index, size_t alignment) {
    Bytes& buffer = buffers_[checked_index(index, buffers_.size(), "buffer")];
    if (reinterpret_cast<uintptr_t>(buffer.data()) % alignment != 0) source_.charge(buffer.size());
    buffer = buffer.aligned(alignment);
    return buffer;
  }

  Quantization read_quantization(const wire::Quantization& stored) {
    Quantization quantization;
    quantization.minimums = source_.values(stored.minimums());
    quantization.maximums = source_.values(stored.maximums());
    if (const wire::Blocks* blocks = stored.form_as_Blocks()) {
      read_blocks(*blocks, quantization);
    } else if (stored.form_type() != wire::QuantizationForm::NONE) {
      fail(ErrorCode::Unsupported,
           "textlite reads quantization by tensor, by channel or in blocks, not this");
    } else if (quantization.scales = source_.values(stored.scales()); quantization.present()) {
      quantization.zero_points = source_.values(stored.zero_points());
      quantization.axis = stored.axis();
    }
    return quantization;
  }

  void read_blocks(const wire::Blocks& stored, Quantization& quantization) {
    const std::vector<int32_t> shape = source_.values(stored.shape());
    if (!shape.empty() && std::count(shape.begin(), shape.end() - 1, 1) != shape.size() - 1) {
      fail(ErrorCode::Unsupported, "textlite reads quantization blocks only along the last axis");
    }
    quantization.block_size = shape.empty() ? stored.size() : shape.back();
    if (quantization.block_size <= 0) fail(ErrorCode::Damaged, "its quantization blocks have no size");
    quantization.block_scales = stored.scales_tensor();
    // A writer that has no zero points gives -1, or leaves the field at 0.
    if (stored.zero_points_tensor() > 0) quantization.block_zero_points = stored.zero_points_tensor();
  }

  std::vector<TensorId> read_ids(const flatbuffers::Vector<int32_t>* stored, const Graph& graph,
                                 bool may_be_omitted) {
    std::vector<TensorId> ids = source_.values(stored);
    for (const TensorId id : ids) {
      if (id == kNoTensor && may_be_omitted) continue;
      // Each user of a tensor may keep a copy of its scales and ranges.
      const Quantization& kept =
          graph.tensors[checked_index(id, graph.tensors.size(), "tensor")].quantization;
      source_.charge(kept.scales.size() + kept.minimums.size() + kept.maximums.size());
    }
    return ids;
  }

  Operator read_kind(const wire::Operator& stored) {
    const wire::OperatorKind& kind = *kinds_[checked_index(stored.kind(), kinds_.size(), "operator code")];
    Operator op;
    op.code = static_cast<OpCode>(std::max<int32_t>(kind.byte_code(), kind.code()));
    op.version = kind.version();
    if (op.code == OpCode::Custom) op.custom_name = source_.text(kind.custom_name());
    return op;
  }

  void read_operands(const wire::Operator& stored, const Graph& graph, Operator& op) {
    op.inputs = read_ids(stored.inputs(), graph, true);
    op.outputs = read_ids(stored.outputs(), graph, false);
    op.intermediates = read_ids(stored.intermediates(), graph, false);
    for (const TensorId id : op.outputs) {
      const Tensor& output = graph.tensors[id];
      if (output.is_constant()) fail(ErrorCode::Damaged, "it writes to the constant '{}'", output.name);
    }
    // A layer may keep a form of its weights of its own, so one matrix may serve only a few hundred.
    const bool is_layer =
        op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d || op.code == OpCode::BatchMatmul;
    if (is_layer && op.input(1) != kNoTensor) source_.charge(graph.tensors[op.inputs[1]].data.size() / 64);
    op.custom_options = inline_or_behind(stored.custom_options(), stored.custom_options_offset(),
                                         stored.custom_options_size());
    source_.charge(op.custom_options.size());
    read_options(stored, source_, op);
  }

  Signature read_signature(const wire::Signature& stored, const ModelFile& model) {
    check_port_counts(stored);
    const Graph& graph = model.graphs[checked_index(stored.graph(), model.graphs.size(), "graph")];
    const auto read_name = [&](const wire::NamedIndex& entry) {
      return NamedTensor{source_.text(entry.name()),
                         static_cast<TensorId>(checked_index(entry.index(), graph.tensors.size(), "tensor"))};
    };
    return {source_.text(stored.key()), static_cast<int32_t>(stored.graph()),
            source_.each(stored.inputs(), read_name), source_.each(stored.outputs(), read_name)};
  }

  WireSource source_;
  std::vector<Bytes> buffers_;
  std::vector<const wire::OperatorKind*> kinds_;
  bool has_buffers_behind_ = false;
};

/// What a file that is no .tflite seems to be instead, and what to do about it.
std::string_view guess_other_format(std::string_view start) {
  if (start.empty()) return "it is empty; copy or download it again";
  if (start.starts_with("version https://git-lfs")) return "it is a Git LFS pointer; run `git lfs pull`";
  if (start.starts_with("PK\3\4") || start.starts_with({"\0\0PK\3\4", 6})) {
    return "it is a zip archive; unzip a .task bundle, or convert a checkpoint with `textlite export`";
  }
  if (start.starts_with("<")) return "it looks like a web page; download the model itself";
  if (start.size() > 8 && start[8] == '{' && start[7] == '\0') {
    return "it looks like safetensors weights; convert their folder with `textlite export`";
  }
  const std::string_view mark = start.size() >= 8 ? start.substr(4, 4) : "";
  if (mark == "SM00") return "it is Android's language identifier; use `textlite langid --model`";
  if (mark == "TC2 ") return "it is Android's annotator; use `textlite annotate`";
  return "it lacks the mark TFL3; give a model made by `textlite export` or by a LiteRT converter";
}

/// OWNER/NAME, where there is no folder OWNER.
bool looks_like_hub_name(const std::string& path) {
  return std::ranges::count(path, '/') == 1 && path.front() != '/' && path.back() != '/' &&
         !path.ends_with(".tflite") && !path_exists(path.substr(0, path.find('/')));
}

}  // namespace

bool looks_like_tflite(const Bytes& file) {
  return file.size() >= 8 && wire::ModelBufferHasIdentifier(file.data());
}

BareModel read_tflite_without_zip(const Bytes& file) {
  if (!looks_like_tflite(file)) {
    fail(ErrorCode::Damaged, "not a .tflite file: {}", guess_other_format(file.text()));
  }
  if (file.size() > kMaxModelBytes) {
    fail(ErrorCode::TooLarge, "the model has {} bytes, past the limit of {} GiB; quantize it", file.size(),
         kMaxModelBytes >> 30);
  }
  try {
    return ModelReader(file).read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Damaged) throw;
    fail(error.code(), "the .tflite file is cut or damaged ({}); copy, download or export it again",
         error.what());
  }
}

ModelFile read_tflite(const Bytes& file) {
  ModelFile model = read_tflite_without_zip(file).model;
  model.packed_files = read_stored_zip(file);
  return model;
}

Bytes map_model_file(const std::string& path) {
  if (looks_like_hub_name(path)) {
    fail(ErrorCode::Io, "cannot open {}: {}; to use a model from the hub, export it to a .tflite file first",
         path, std::strerror(ENOENT));
  }
  const std::string inside = path + "/model.tflite";
  return map_file(!path.empty() && path_exists(inside) ? inside : path);
}

ModelFile read_tflite_file(const std::string& path) {
  const Bytes file = map_model_file(path);
  return in_context(path, [&] { return read_tflite(file); });
}

}  // namespace textlite
