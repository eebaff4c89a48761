#include "tools/quantize/integer/rewrite.h"

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "tools/quantize/integer/lowering.h"
#include "tools/quantize/integer/rules.h"
#include "tools/quantize/rounding.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {
namespace {

/// How a tensor's values are stored.
struct TensorStorage {
  DType type = DType::Float32;
  kernels::Affine affine;

  bool operator==(const TensorStorage& other) const {
    return type == other.type && affine.scale == other.affine.scale &&
           affine.zero_point == other.affine.zero_point;
  }
};

/// The forms that each float tensor takes in the integer graph. It inserts QUANTIZE and DEQUANTIZE, once for
/// each form, and converts constants itself.
class TensorForms {
 public:
  TensorForms(GraphEditor& editor, const Ranges& ranges) : editor_(editor), ranges_(ranges) {}

  /// Says that `stored` is where `id` is first computed, or fed in, and gives it that storage.
  void define(TensorId id, TensorId stored, const TensorStorage& storage) {
    set_storage(stored, storage);
    forms_of_[id] = {stored};
  }

  /// The storage that suits the tensor's range.
  TensorStorage natural(TensorId id, DType type) const {
    if (type == DType::Float32) return {};
    return {type, editor_[id].is_constant() ? affine_for(range_of(id), type) : ranges_.affine(id, type)};
  }

  /// The one that it already has, if that is of this type, or else `natural`.
  TensorStorage nearest(TensorId id, DType type) const {
    const auto forms = forms_of_.find(id);
    if (editor_[id].is_constant() || forms == forms_of_.end()) return natural(id, type);
    const TensorStorage first = storage_of(forms->second.front());
    return first.type == type ? first : natural(id, type);
  }

  Range range_of(TensorId id) const {
    return editor_[id].is_constant() ? Range().with(editor_[id].data.as<float>()) : ranges_.seen(id);
  }

  TensorId as(TensorId id, const TensorStorage& storage) {
    std::vector<TensorId>& forms = forms_of_[id];
    if (forms.empty()) forms = {id};
    for (const TensorId form : forms) {
      if (storage_of(form) == storage) return form;
    }
    if (editor_[id].is_constant()) return forms.emplace_back(quantized_constant(id, storage));
    const TensorId converted = editor_.like(id, name_of(storage.type));
    convert(forms.front(), converted, storage);
    return forms.emplace_back(converted);
  }

  /// Emits the operators that convert `source` into `target`, which is given the storage.
  void convert(TensorId source, TensorId target, const TensorStorage& storage) {
    const TensorStorage from = storage_of(source);
    // LiteRT converts uint8 only to and from int8 and float.
    if (std::minmax(from.type, storage.type) == std::minmax(DType::UInt8, DType::Int16)) {
      const kernels::Affine bytes = from.type == DType::UInt8 ? from.affine : storage.affine;
      const TensorId signed_bytes = editor_.like(target, "signed");
      set_storage(signed_bytes, {DType::Int8, {bytes.scale, bytes.zero_point - 128}});
      source = editor_.emit(OpCode::Quantize, {source}, signed_bytes);
    }
    set_storage(target, storage);
    editor_.emit(storage.type == DType::Float32 ? OpCode::Dequantize : OpCode::Quantize, {source}, target);
  }

  void set_storage(TensorId stored, const TensorStorage& storage) {
    editor_[stored].type = storage.type;
    if (storage.type == DType::Float32) return;
    editor_[stored].quantization = {.scales = {storage.affine.scale},
                                    .zero_points = {storage.affine.zero_point}};
  }

  TensorStorage storage_of(TensorId stored) const {
    const Tensor& tensor = editor_[stored];
    if (tensor.type == DType::Float32) return {};
    return {tensor.type, {tensor.quantization.scale(), tensor.quantization.zero_point()}};
  }

 private:
  TensorId quantized_constant(TensorId id, const TensorStorage& storage) {
    const Tensor original = editor_[id];
    const std::span<const float> values = original.data.as<float>();
    in_context("constant " + original.name, [&] { require_finite(values); });
    const auto converted = [&]<typename T>(void (*quantize)(const float*, kernels::Affine, T*, size_t)) {
      std::vector<T> integers(values.size());
      quantize(values.data(), storage.affine, integers.data(), values.size());
      return Bytes::own(std::move(integers));
    };
    const kernels::ElementwiseKernels& vectors = kernels::elementwise();
    const Bytes data =
        storage.type == DType::Int16 ? converted(vectors.quantize_int16) : converted(vectors.quantize_int8);
    const TensorId constant = editor_.constant(original.name, storage.type, original.shape, data);
    set_storage(constant, storage);
    return constant;
  }

  GraphEditor& editor_;
  const Ranges& ranges_;
  /// The first of each list is the one that the others are made from.
  std::map<TensorId, std::vector<TensorId>> forms_of_;
};

/// Sums and biases stay below this, so that 32 bits hold them with room to spare.
constexpr float kLargestSum = 0x1p29F;

std::vector<float> bias_of(GraphEditor& editor, const Operator& op, int64_t channels) {
  if (op.input(2) == kNoTensor) return std::vector<float>(channels);
  const Tensor& bias = editor[op.inputs[2]];
  const std::span<const float> values = bias.data.as<float>();
  if (values.size() != channels) fail(ErrorCode::Damaged, "the bias {} does not fit its weights", bias.name);
  in_context("bias " + bias.name, [&] { require_finite(values); });
  return {values.begin(), values.end()};
}

/// A channel whose weights are nearly zero would otherwise get a bias, or a sum, that overflows.
std::vector<float> least_weight_scales(std::span<const float> bias, const ChannelStatistics& outputs,
                                       float input_scale) {
  std::vector<float> scales(bias.size());
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    float largest = std::abs(bias[channel]);
    if (outputs.lows.size() == bias.size())
      largest += std::max(-outputs.lows[channel], outputs.highs[channel]);
    scales[channel] = largest / input_scale / kLargestSum;
  }
  return scales;
}

void correct_bias(std::span<float> bias, const WeightMatrix& weights, const RoundedWeights& rounded,
                  const ChannelStatistics& inputs) {
  std::vector<float> means(weights.columns);
  for (size_t index = 0; index < means.size(); ++index) {
    means[index] = inputs.sums[index % inputs.sums.size()] / static_cast<float>(inputs.rows);
  }
  const auto dot = kernels::elementwise().dot;
  std::vector<float> restored(weights.columns);
  for (int64_t row = 0; row < weights.rows; ++row) {
    rounded.restore_row(row, restored);
    bias[row] +=
        dot(weights.row(row), means.data(), means.size()) - dot(restored.data(), means.data(), means.size());
  }
}

void correct_depthwise_bias(std::span<float> bias, std::span<const float> weights,
                            const RoundedWeights& rounded, const ChannelStatistics& inputs) {
  const std::span<const int8_t> integers = rounded.data.as<int8_t>();
  for (size_t index = 0; index < weights.size(); ++index) {
    const size_t channel = index % bias.size();
    const float mean =
        inputs.sums[channel * inputs.sums.size() / bias.size()] / static_cast<float>(inputs.rows);
    bias[channel] += (weights[index] - rounded.scales[channel] * static_cast<float>(integers[index])) * mean;
  }
}

template <typename T>
TensorId add_integer_bias(GraphEditor& editor, const std::string& name, DType type,
                          std::span<const float> bias, std::span<const float> weight_scales,
                          float input_scale) {
  Quantization quantization{.zero_points = std::vector<int64_t>(bias.size())};
  std::vector<T> integers;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    const float scale = quantization.scales.emplace_back(input_scale * weight_scales[channel]);
    integers.push_back(std::llround(std::clamp(bias[channel] / scale, -2 * kLargestSum, 2 * kLargestSum)));
  }
  const TensorId id =
      editor.constant(name, type, {static_cast<int32_t>(bias.size())}, Bytes::own(std::move(integers)));
  editor[id].quantization = std::move(quantization);
  return id;
}

/// Gives FULLY_CONNECTED or a convolution its int8 weights and integer bias. The bias also takes back the
/// mean error that rounding the weights causes. `op` still has its float operands.
void quantize_weights_and_bias(GraphEditor& editor, Operator& op, const TensorStorage& input,
                               const Ranges& ranges, SharedWeights& shared) {
  const Tensor weights = editor[op.inputs[1]];
  const bool is_depthwise = op.code == OpCode::DepthwiseConv2d;
  const int axis = is_depthwise ? weights.shape.rank() - 1 : 0;
  const float input_scale = input.affine.scale;
  std::vector<float> bias = bias_of(editor, op, weights.shape[axis]);
  const RoundedWeights rounded = shared.round(
      weights, is_depthwise, least_weight_scales(bias, ranges.channels(op.outputs[0]), input_scale));

  const ChannelStatistics& inputs = ranges.channels(op.inputs[0]);
  if (is_depthwise && !inputs.sums.empty()) {
    correct_depthwise_bias(bias, weights.data.as<float>(), rounded, inputs);
  } else if (inputs.sums.size() == weights.shape[-1]) {
    correct_bias(bias, WeightMatrix::of(weights), rounded, inputs);
  }
  const std::string name = op.input(2) == kNoTensor ? weights.name + "/bias" : editor[op.inputs[2]].name;
  op.inputs.resize(3);
  op.inputs[1] = add_rounded_weights(editor, op.inputs[1], rounded, axis);
  // With an int64 bias LiteRT runs its slow reference kernel, but a depthwise convolution has no other.
  if (input.type == DType::Int16 && is_depthwise) {
    op.inputs[2] = add_integer_bias<int64_t>(editor, name, DType::Int64, bias, rounded.scales, input_scale);
    return;
  }
  op.inputs[2] = add_integer_bias<int32_t>(editor, name, DType::Int32, bias, rounded.scales, input_scale);
  op.options.quantized_bias_type = input.type == DType::Int16 ? DType::Int32 : DType::Float32;
  op.options.asymmetric_quantize_inputs = false;
}

/// Integer kernels rescale by a bounded factor, so a result's scale cannot be much finer than its operands'.
float least_result_scale(OpCode code, DType type, float left, float right) {
  if (code == OpCode::Add || code == OpCode::Sub)
    return std::max(left, right) / (type == DType::Int8 ? 255.0F : 4096.0F);
  return code == OpCode::Mul || code == OpCode::BatchMatmul ? left * right * 1.001F : 0;
}

class IntegerRewriter {
 public:
  IntegerRewriter(Graph& graph, const Ranges& ranges, const QuantizationOptions& options,
                  SharedWeights& shared)
      : floats_(graph), editor_(graph), ranges_(ranges), options_(options), shared_(shared) {}

  void run(std::span<const DType> types) {
    for (const TensorId id : floats_.inputs) {
      if (!is_float(id) || holds_ids_as_floats(floats_, id)) continue;
      forms_.define(id, id, forms_.natural(id, options_.inputs_type));
    }
    std::vector<Operator> operators = editor_.take_operators();
    for (size_t index = 0; index < operators.size(); ++index)
      rewrite(std::move(operators[index]), types[index]);
    for (const auto& [id, stored] : pending_outputs_) forms_.convert(stored, id, output_storage(id, stored));
  }

 private:
  bool is_float(TensorId id) const { return is_float_tensor(floats_, id); }

  void rewrite(Operator op, DType type) {
    const std::optional<WeightUse> use = weight_use(floats_, op);
    if (use && use->role == Role::Table) return look_up(op, op.inputs[use->input], type);
    if (type == DType::Float32) return emit_alike(std::move(op), {});
    if (op.code == OpCode::Cast) return relabel(op, type);
    const Scaling scaling = rule_of(op.code).scaling;
    if (scaling == Scaling::Weighted) return emit_weighted(std::move(op), type);
    if (scaling != Scaling::Same) return emit_rescaling(std::move(op), scaling, type);
    const TensorStorage storage = common_storage(op, type);
    emit_alike(std::move(op), storage);
  }

  /// The tensor that an operator writes for `id`. An output of another type is converted at the end.
  TensorId result(TensorId id, const TensorStorage& storage) {
    const bool converts = links_.is_output(id) && storage.type != options_.outputs_type;
    const TensorId stored = converts ? editor_.like(id, name_of(storage.type)) : id;
    if (converts) pending_outputs_.emplace_back(id, stored);
    forms_.define(id, stored, storage);
    return stored;
  }

  TensorStorage output_storage(TensorId id, TensorId stored) const {
    const DType type = options_.outputs_type;
    const TensorStorage from = forms_.storage_of(stored);
    if (type == DType::UInt8 && from.type == DType::Int8) {
      return {type, {from.affine.scale, from.affine.zero_point + 128}};
    }
    const Scaling scaling = rule_of(floats_.operators[links_.producer(id)].code).scaling;
    if (type == DType::Float32 || scaling != Scaling::Unit) return forms_.natural(id, type);
    const kernels::Affine unit = fixed_affine(scaling, type);
    return {type, {unit.scale, type == DType::UInt8 ? 0 : unit.zero_point}};
  }

  /// With every float operand stored in one way.
  void emit_alike(Operator op, const TensorStorage& storage) {
    for (TensorId& id : op.inputs) id = is_float(id) ? forms_.as(id, storage) : id;
    for (TensorId& id : op.outputs) id = is_float(id) ? result(id, storage) : id;
    editor_.emit(std::move(op));
  }

  TensorStorage common_storage(const Operator& op, DType type) const {
    std::vector<TensorId> values = op.inputs;
    std::erase_if(values, [&](TensorId id) { return !is_float(id); });
    // PADV2 before a pool fills with a value far below all others, which may as well saturate.
    if (op.code == OpCode::PadV2 && forms_.range_of(values.back()).high <= kClampedMask) values.resize(1);
    if (values.size() == 1) return forms_.nearest(values[0], type);
    if (is_float(op.outputs[0])) return forms_.natural(op.outputs[0], type);
    Range range;
    for (const TensorId id : values) range.include(forms_.range_of(id));
    return {type, affine_for(range, type)};
  }

  void emit_rescaling(Operator op, Scaling scaling, DType type) {
    std::vector<float> scales;
    for (size_t index = 0; index < op.inputs.size(); ++index) {
      const TensorId id = op.inputs[index];
      if (!is_float(id)) continue;
      TensorStorage storage = forms_.nearest(id, type);
      // XNNPACK takes a product only where the right side has no zero point.
      if (op.code == OpCode::BatchMatmul && index == 1 && storage.affine.zero_point != 0) {
        storage.affine = {std::max(forms_.range_of(id).magnitude() / 127, storage.affine.scale), 0};
      }
      op.inputs[index] = forms_.as(id, storage);
      scales.push_back(storage.affine.scale);
    }
    if (scales.empty())
      fail(ErrorCode::Damaged, "{} is not made from floats", floats_.tensors[op.outputs[0]].name);
    TensorStorage output = scaling == Scaling::Free ? forms_.natural(op.outputs[0], type)
                                                    : TensorStorage{type, fixed_affine(scaling, type)};
    output.affine.scale =
        std::max(output.affine.scale, least_result_scale(op.code, type, scales.front(), scales.back()));
    op.outputs[0] = result(op.outputs[0], output);
    op.options.power_of_two_scale = false;
    op.options.asymmetric_quantize_inputs = false;
    editor_.emit(std::move(op));
  }

  void emit_weighted(Operator op, DType type) {
    const TensorStorage input = forms_.nearest(op.inputs[0], type);
    TensorStorage output = forms_.natural(op.outputs[0], type);
    quantize_weights_and_bias(editor_, op, input, ranges_, shared_);
    const std::vector<float>& scales = editor_[op.inputs[1]].quantization.scales;
    const float sum_scale = input.affine.scale * *std::max_element(scales.begin(), scales.end());
    output.affine.scale = std::max(output.affine.scale, sum_scale / 64);
    op.inputs[0] = forms_.as(op.inputs[0], input);
    op.outputs[0] = result(op.outputs[0], output);
    editor_.emit(std::move(op));
  }

  /// CAST copies raw values, which are right at scale 1.
  void relabel(const Operator& op, DType type) {
    const TensorId id = op.outputs[0];
    const TensorStorage storage = forms_.natural(id, type);
    if (ranges_.seen(id).magnitude() > INT16_MAX) {
      fail(ErrorCode::Unsupported, "{} holds whole numbers beyond int16; add --fallback-to-float",
           editor_[id].name);
    }
    const TensorId raw = editor_.like(id, "raw");
    forms_.set_storage(raw, {DType::Int16, {1, 0}});
    editor_.emit(OpCode::Cast, op.inputs, raw);
    forms_.convert(raw, result(id, storage), storage);
  }

  void look_up(const Operator& op, TensorId table, DType type) {
    const TensorId id = op.outputs[0];
    if (type == DType::Int8) {
      const TensorStorage storage = forms_.natural(table, type);
      emit_copying_lookup(editor_, op, forms_.as(table, storage), result(id, storage));
      return;
    }
    const RoundedWeights rounded = shared_.round(floats_.tensors[table], false);
    if (type == DType::Int16) return look_up_and_scale(op, table, rounded);
    emit_flat_lookup(editor_, OpCode::EmbeddingLookup, op, add_rounded_weights(editor_, table, rounded, 0),
                     result(id, {}));
  }

  /// No integer lookup knows a scale for each row. So the scales are a second table, and a MUL applies them.
  void look_up_and_scale(const Operator& op, TensorId table, const RoundedWeights& rounded) {
    const TensorId id = op.outputs[0];
    const std::string name = editor_[table].name;
    const Shape shape = editor_[table].shape;
    const auto gather = [&](TensorId source, TensorId rows) {
      forms_.set_storage(rows, forms_.storage_of(source));
      return emit_copying_lookup(editor_, op, source, rows);
    };
    const TensorId directions = editor_.constant(name, DType::Int8, shape, rounded.data);
    forms_.set_storage(directions, {DType::Int8, {1.0F / 127, 0}});
    const TensorId narrow_rows = gather(directions, editor_.like(id, "directions"));
    const TensorId wide_rows = editor_.like(id, "wide_directions");
    forms_.convert(narrow_rows, wide_rows, {DType::Int16, {1.0F / 127 / 256, 0}});

    std::vector<float> peaks = rounded.scales;
    for (float& peak : peaks) peak *= 127;
    const TensorId sizes =
        editor_.constant(name + "/sizes", DType::Float32, {shape[0], 1}, Bytes::own(std::move(peaks)));
    const TensorStorage storage = forms_.natural(sizes, DType::Int16);
    const TensorId stored_sizes = forms_.as(sizes, storage);
    const TensorId row_sizes = gather(stored_sizes, editor_.row_summary(id, "sizes"));
    editor_.emit(OpCode::Mul, {wide_rows, row_sizes}, result(id, storage));
  }

  const Graph floats_;
  const Connections links_{floats_};
  GraphEditor editor_;
  const Ranges& ranges_;
  TensorForms forms_{editor_, ranges_};
  const QuantizationOptions& options_;
  SharedWeights& shared_;
  std::vector<std::pair<TensorId, TensorId>> pending_outputs_;
};

}  // namespace

RoundedWeights SharedWeights::round(const Tensor& weights, bool by_column,
                                    std::span<const float> least_scales) {
  const WeightMatrix matrix = WeightMatrix::of(weights, by_column);
  const auto round_with = [&](std::span<const float> least) {
    return in_context("weight " + weights.name, [&] {
      return by_column ? round_columns_to_int8(matrix, threads_, least)
                       : round_to_int8(matrix, threads_, least);
    });
  };
  auto& [source, usual] = rounded_[{weights.data.data(), matrix.rows, matrix.columns, by_column}];
  if (source.empty()) source = weights.data, usual = round_with(least_scales);
  const bool fits =
      std::equal(least_scales.begin(), least_scales.end(), usual.scales.begin(), std::less_equal());
  return fits ? usual : round_with(least_scales);
}

void rewrite_with_integers(Graph& graph, std::span<const DType> types, const Ranges& ranges,
                           const QuantizationOptions& options, SharedWeights& shared) {
  IntegerRewriter(graph, ranges, options, shared).run(types);
}

}  // namespace textlite::quantize
