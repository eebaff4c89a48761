#include "tools/quantize/weight_only.h"

#include <algorithm>
#include <map>

#include "device/base/error.h"
#include "tools/quantize/gptq.h"
#include "tools/quantize/outlier_inputs.h"

namespace textlite::quantize {
namespace {

constexpr double kSmallTableShare = 0.02;
constexpr int32_t kInt4Block = 32;
constexpr int32_t kWideInt4Block = 128;
/// What a row's own scale adds to a file: a float, and an int64 zero point.
constexpr int64_t kRowScaleBytes = 12;

/// The shape operand that turns looked-up rows back into the shape of `output`.
TensorId lookup_result_shape(GraphEditor& editor, TensorId ids, TensorId output) {
  const Shape& signature = signature_of(editor[output]);
  std::vector<int32_t> dimensions(signature.begin(), signature.end());
  const std::string name = editor[output].name + "/shape";
  const auto free_axes = std::count(dimensions.begin(), dimensions.end(), -1);
  // Old files mark nothing as free, yet callers resize their batch.
  if (free_axes == 0 && dimensions.size() > 1) dimensions[0] = -1;
  if (free_axes <= 1) return editor.integers(name, std::move(dimensions));

  const auto list_of = [&](int32_t count, std::string_view suffix) {
    return editor.reshaped(output, suffix, DType::Int32, {count}, {count});
  };
  const auto rank = static_cast<int32_t>(dimensions.size());
  const TensorId leading = editor.emit(OpCode::Shape, {ids}, list_of(rank - 1, "ids_shape"));
  const TensorId width = editor.integers(name + "/width", {dimensions.back()});
  return editor.emit(OpCode::Concatenation, {leading, width}, list_of(rank, "shape"));
}

/// Rewrites one graph. Operators that share weights go on sharing one tensor.
class WeightRewriter {
 public:
  explicit WeightRewriter(Graph& graph) : editor_(graph) {}

  void rewrite(Operator op, const WeightUse& use, const RoundedWeights& rounded) {
    const TensorId original = op.inputs[use.input];
    const int axis = use.role == Role::Expanded ? editor_[original].shape.rank() - 1 : 0;
    const auto [stored, is_new] = stored_.try_emplace({original, &rounded});
    if (is_new) stored->second = add_rounded_weights(editor_, original, rounded, axis);
    const TensorId weights = stored->second;

    if (use.role == Role::Table) return rewrite_lookup(op, weights);
    if (use.role == Role::Expanded || rounded.type == DType::Float16) {
      op.inputs[use.input] = expanded(weights);
    } else {
      op.inputs[use.input] = weights;
      // XNNPACK always quantizes inputs this way. The flag makes the builtin kernel agree with it.
      op.options.asymmetric_quantize_inputs = use.role == Role::Linear;
    }
    if (rounded.block_size > 0) return emit_with_separate_activation(std::move(op));
    editor_.emit(std::move(op));
  }

 private:
  /// Without XNNPACK, LiteRT's kernel for weights in blocks leaves out the fused activation.
  void emit_with_separate_activation(Operator op) {
    static constexpr std::pair<Activation, OpCode> kOperators[] = {{Activation::Relu, OpCode::Relu},
                                                                   {Activation::ReluN1To1, OpCode::ReluN1To1},
                                                                   {Activation::Relu6, OpCode::Relu6},
                                                                   {Activation::Tanh, OpCode::Tanh}};
    for (const auto& [activation, code] : kOperators) {
      if (op.options.activation != activation) continue;
      const TensorId output = op.outputs[0];
      const TensorId sums = op.outputs[0] = editor_.like(output, "before_activation");
      op.options.activation = Activation::None;
      editor_.emit(std::move(op));
      editor_.emit(code, {sums}, output);
      return;
    }
    editor_.emit(std::move(op));
  }

  /// A float16 table is gathered first, since expanding it would hold all of it in memory.
  void rewrite_lookup(const Operator& op, TensorId table) {
    const TensorId output = op.outputs[0];
    if (editor_[table].type == DType::Float16) {
      const TensorId rows = editor_.like(output, "float16", DType::Float16);
      editor_.emit(OpCode::Dequantize, {emit_copying_lookup(editor_, op, table, rows)}, output);
    } else {
      emit_flat_lookup(editor_, OpCode::EmbeddingLookup, op, table, output);
    }
  }

  TensorId expanded(TensorId weights) {
    const auto [found, is_new] = expanded_.try_emplace(weights);
    if (is_new) found->second = editor_.emit(OpCode::Dequantize, {weights}, editor_.like(weights, "float32"));
    return found->second;
  }

  GraphEditor editor_;
  std::map<std::pair<TensorId, const RoundedWeights*>, TensorId> stored_;
  std::map<TensorId, TensorId> expanded_;
};

/// The lookup's ids as a list of int32.
TensorId flat_ids(GraphEditor& editor, TensorId ids) {
  if (editor[ids].type != DType::Int32) {
    ids = editor.emit(OpCode::Cast, {ids}, editor.like(ids, "int32", DType::Int32));
  }
  if (editor[ids].shape.rank() == 1) return ids;
  const auto count = static_cast<int32_t>(editor[ids].shape.count());
  const TensorId flat =
      editor.reshaped(ids, "flat", DType::Int32, {count}, {editor[ids].signature ? -1 : count});
  return editor.emit(OpCode::Reshape, {ids, editor.integers(editor[flat].name + "/shape", {-1})}, flat);
}

TensorId ids_of_lookup(const Operator& lookup) {
  return lookup.inputs[lookup.code == OpCode::EmbeddingLookup ? 0 : 1];
}

/// The block size that LiteRT's kernels accept for this layer; 0 where a row must be one block.
int32_t int4_block_size(const WeightedLayer& layer, Format format) {
  int32_t size = format == Format::Int4Wide ? kWideInt4Block : kInt4Block;
  while (size >= kInt4Block && layer.weights.columns % size != 0) size /= 2;
  return size >= kInt4Block ? size : 0;
}

/// Where a word table's rows are short, their scales take so much room that a finer format is no larger.
std::optional<RoundedWeights> round_short_rows(const WeightedLayer& layer, bool in_int4,
                                               ThreadPool& threads) {
  constexpr int64_t kFewestWords = 1024;
  const WeightMatrix& table = layer.weights;
  const int64_t row_bytes = (in_int4 ? table.columns / 2 : table.columns) + kRowScaleBytes;
  if (table.rows < kFewestWords || !layer.has_only(Role::Table)) return std::nullopt;
  if (2 * table.columns <= row_bytes) return round_to_float16(table, threads);
  if (!in_int4 || table.columns > row_bytes) return std::nullopt;

  // Int8 with one scale for the whole table has the finer steps, unless some rows are far larger than most.
  RoundedWeights whole = round_to_int8({table.data, 1, table.count()}, threads);
  RoundedWeights by_row = round_to_int4(table, 0, threads);
  const auto coarser_rows =
      std::ranges::count_if(by_row.scales, [&](float scale) { return scale >= whole.scales[0]; });
  return coarser_rows >= table.rows / 2 ? std::move(whole) : std::move(by_row);
}

Format format_for(const WeightedLayer& layer, Mode mode) {
  if (layer.is_minor) return Format::Float32;
  if (mode == Mode::Fp16) return Format::Float16;
  // Every token passes through a table of positions, which is small and has large outliers.
  const bool is_small_table = layer.has_role(Role::Table) && layer.share < kSmallTableShare;
  return mode == Mode::Int4 && !is_small_table ? Format::Int4 : Format::Int8;
}

}  // namespace

RoundedWeights round_layer(const WeightedLayer& layer, Format format, const InputMoments* moments,
                           ThreadPool& threads) {
  return in_context("weight " + layer.name, [&]() -> RoundedWeights {
    if (format == Format::Float32) return {};
    if (format == Format::Float16) return round_to_float16(layer.weights, threads);
    if (layer.has_role(Role::Expanded)) return round_columns_to_int8(layer.weights, threads);
    const int32_t block_size = int4_block_size(layer, format);
    // Without XNNPACK, FULLY_CONNECTED computes int4 wrongly where each row has a scale of its own.
    const bool has_int4_kernel =
        layer.has_role(Role::Linear) ? block_size > 0 : layer.weights.columns % 2 == 0;
    const bool in_int4 = format != Format::Int8 && !layer.has_role(Role::Convolution) && has_int4_kernel;
    if (std::optional<RoundedWeights> finer = round_short_rows(layer, in_int4, threads))
      return *std::move(finer);
    if (!in_int4) return round_to_int8(layer.weights, threads);
    if (moments == nullptr || block_size == 0) return round_to_int4(layer.weights, block_size, threads);
    return round_with_feedback(layer.weights, *moments, block_size, threads);
  });
}

ModelFile with_rounded_weights(const ModelFile& model, std::span<const WeightedLayer> layers,
                               std::span<const RoundedWeights> rounded) {
  std::map<std::pair<size_t, size_t>, std::pair<WeightUse, const RoundedWeights*>> changes;
  for (size_t index = 0; index < layers.size(); ++index) {
    if (rounded[index].type == DType::Float32) continue;
    for (const WeightedLayer::User& user : layers[index].users) {
      changes[{user.graph, user.op}] = {user.use, &rounded[index]};
    }
  }
  ModelFile result = model;
  for (size_t graph = 0; graph < model.graphs.size(); ++graph) {
    GraphEditor editor(result.graphs[graph]);
    WeightRewriter rewriter(result.graphs[graph]);
    std::vector<Operator> operators = editor.take_operators();
    for (size_t index = 0; index < operators.size(); ++index) {
      const auto change = changes.find({graph, index});
      if (change == changes.end()) {
        editor.emit(std::move(operators[index]));
      } else {
        rewriter.rewrite(std::move(operators[index]), change->second.first, *change->second.second);
      }
    }
  }
  drop_unused_tensors(result);
  return result;
}

ModelFile quantize_weights(ModelFile model, const QuantizationOptions& options,
                           std::span<const CalibrationSet> calibration, Reporter& reporter) {
  const Mode mode = options.mode;
  ThreadPool threads(options.threads);
  for (Graph& graph : model.graphs) rewrite_as_fully_connected(graph, mode == Mode::Int4);
  if (mode != Mode::Fp16) shrink_outlier_inputs(model, threads);
  const std::vector<WeightedLayer> layers = find_layers(model);
  if (layers.empty()) reporter.warn("the model has no weights to quantize, so it stays as it is");
  std::vector<std::shared_ptr<InputMoments>> moments(layers.size());
  if (mode == Mode::Int4) moments = measure_moments(model, layers, calibration, threads, reporter);
  std::vector<RoundedWeights> rounded;
  for (const WeightedLayer& layer : layers) {
    const std::shared_ptr<InputMoments> inputs = std::move(moments[rounded.size()]);
    rounded.push_back(round_layer(layer, format_for(layer, mode), inputs.get(), threads));
    reporter.progress("rounding weights", rounded.size(), layers.size());
  }
  return with_rounded_weights(model, layers, rounded);
}

TensorId add_rounded_weights(GraphEditor& editor, TensorId original, const RoundedWeights& rounded,
                             int axis) {
  const std::string name = editor[original].name;
  const Shape shape = editor[original].shape;
  Quantization quantization{
      .scales = rounded.scales, .zero_points = std::vector<int64_t>(rounded.scales.size()), .axis = axis};
  if (rounded.block_size > 0) {
    quantization.block_size = rounded.block_size;
    quantization.block_scales = editor.constant(
        name + "/scales", DType::Float16, {shape[0], shape[1] / rounded.block_size}, rounded.block_scales);
  }
  const TensorId weights = editor.constant(name, rounded.type, shape, rounded.data);
  editor[weights].quantization = std::move(quantization);
  return weights;
}

TensorId emit_flat_lookup(GraphEditor& editor, OpCode code, const Operator& lookup, TensorId table,
                          TensorId output) {
  const TensorId ids = ids_of_lookup(lookup);
  const TensorId flat = flat_ids(editor, ids);
  const std::vector<TensorId> inputs =
      code == OpCode::EmbeddingLookup ? std::vector{flat, table} : std::vector{table, flat};
  if (editor[ids].shape.rank() == 1 && editor[output].shape.rank() == 2)
    return editor.emit(code, inputs, output);
  const int32_t width = editor[table].shape[1];
  const TensorId rows = editor.reshaped(output, "rows", editor[output].type, {editor[flat].shape[0], width},
                                        {signature_of(editor[flat])[0], width});
  editor.emit(code, inputs, rows);
  editor[rows].quantization = editor[output].quantization;
  return editor.emit(OpCode::Reshape, {rows, lookup_result_shape(editor, ids, output)}, output);
}

TensorId emit_copying_lookup(GraphEditor& editor, const Operator& lookup, TensorId table, TensorId output) {
  if (lookup.code == OpCode::GatherNd) return emit_flat_lookup(editor, OpCode::Gather, lookup, table, output);
  return editor.emit(OpCode::Gather, {table, ids_of_lookup(lookup)}, output);
}

}  // namespace textlite::quantize
