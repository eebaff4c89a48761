#include "tools/quantize/integer/tensor_forms.h"

#include "device/base/error.h"
#include "tools/quantize/rounding.h"

namespace textlite::quantize {

void TensorForms::define(TensorId id, TensorId stored, const TensorStorage& storage) {
  set_storage(stored, storage);
  forms_of_[id] = {stored};
}

Range TensorForms::range_of(TensorId id) const {
  if (!editor_[id].is_constant()) return ranges_.seen(id);
  const std::span<const float> values = editor_[id].data.as<float>();
  Range range;
  kernels::elementwise().widen_range(values.data(), values.size(), range.low, range.high);
  return range;
}

TensorStorage TensorForms::natural(TensorId id, DType type) const {
  if (type == DType::Float32) return {};
  return {type, editor_[id].is_constant() ? affine_for(range_of(id), type) : ranges_.affine(id, type)};
}

TensorStorage TensorForms::nearest(TensorId id, DType type) const {
  const auto forms = forms_of_.find(id);
  if (editor_[id].is_constant() || forms == forms_of_.end()) return natural(id, type);
  const TensorStorage first = storage_of(forms->second.front());
  return first.type == type ? first : natural(id, type);
}

TensorId TensorForms::as(TensorId id, const TensorStorage& storage) {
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

void TensorForms::convert(TensorId source, TensorId target, const TensorStorage& storage) {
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

void TensorForms::set_storage(TensorId stored, const TensorStorage& storage) {
  editor_[stored].type = storage.type;
  if (storage.type == DType::Float32) return;
  editor_[stored].quantization = {.scales = {storage.affine.scale},
                                  .zero_points = {storage.affine.zero_point}};
}

TensorStorage TensorForms::storage_of(TensorId stored) const {
  const Tensor& tensor = editor_[stored];
  if (tensor.type == DType::Float32) return {};
  return {tensor.type, {tensor.quantization.scale(), tensor.quantization.zero_point()}};
}

TensorId TensorForms::quantized_constant(TensorId id, const TensorStorage& storage) {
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

}  // namespace textlite::quantize
