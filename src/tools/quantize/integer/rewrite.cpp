#include "tools/quantize/integer/rewrite.h"

#include "device/base/error.h"
#include "tools/quantize/integer/lowering.h"
#include "tools/quantize/integer/rules.h"
#include "tools/quantize/integer/widths.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {
namespace {

/// Integer kernels rescale by a bounded factor, so a result's scale cannot be much finer than its operands'.
float least_result_scale(OpCode code, DType type, float left, float right) {
  switch (code) {
    case OpCode::Add:
    case OpCode::Sub:
      return std::max(left, right) / (type == DType::Int8 ? 255.0F : 4096.0F);
    case OpCode::Mul:
    case OpCode::BatchMatmul:
      return left * right * 1.001F;
    default:
      return 0;
  }
}

class IntegerRewriter {
 public:
  IntegerRewriter(Graph& graph, const Ranges& ranges, const Boundary& boundary, SharedWeights& shared)
      : floats_(graph),
        links_(graph),
        editor_(graph),
        ranges_(ranges),
        forms_(editor_, ranges),
        boundary_(boundary),
        shared_(shared) {}

  void run(std::span<const DType> types) {
    for (const TensorId id : floats_.inputs) {
      if (!is_float(id) || holds_ids_as_floats(floats_, id)) continue;
      forms_.define(id, id, forms_.natural(id, boundary_.inputs));
    }
    std::vector<Operator> operators = editor_.take_operators();
    for (size_t index = 0; index < operators.size(); ++index)
      rewrite(std::move(operators[index]), types[index]);
    for (const auto& [id, stored] : pending_outputs_) forms_.convert(stored, id, output_storage(id, stored));
  }

 private:
  bool is_float(TensorId id) const { return id != kNoTensor && floats_.tensors[id].type == DType::Float32; }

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
    const bool converts = links_.is_output(id) && storage.type != boundary_.outputs;
    const TensorId stored = converts ? editor_.like(id, name_of(storage.type)) : id;
    if (converts) pending_outputs_.emplace_back(id, stored);
    forms_.define(id, stored, storage);
    return stored;
  }

  TensorStorage output_storage(TensorId id, TensorId stored) const {
    const DType type = boundary_.outputs;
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
    std::vector<TensorId> values;
    std::copy_if(op.inputs.begin(), op.inputs.end(), std::back_inserter(values),
                 [&](TensorId id) { return is_float(id); });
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
    emit_scaled_lookup(editor_, op, add_rounded_weights(editor_, table, rounded, 0), result(id, {}));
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
  const Connections links_;
  GraphEditor editor_;
  const Ranges& ranges_;
  TensorForms forms_;
  Boundary boundary_;
  SharedWeights& shared_;
  std::vector<std::pair<TensorId, TensorId>> pending_outputs_;
};

}  // namespace

void rewrite_with_integers(Graph& graph, std::span<const DType> types, const Ranges& ranges,
                           const Boundary& boundary, SharedWeights& shared) {
  IntegerRewriter(graph, ranges, boundary, shared).run(types);
}

}  // namespace textlite::quantize
