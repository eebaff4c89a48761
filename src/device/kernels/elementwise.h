#pragma once

#include <cstddef>
#include <cstdint>

namespace textlite::kernels {

/// Logistic is the sigmoid, and Silu is x times that.
enum class Unary { Abs, Neg, Square, Sqrt, Rsqrt, Exp, Tanh, Logistic, Gelu, GeluTanh, Silu };
enum class Binary { Add, Sub, Mul, Div, Maximum, Minimum, SquaredDifference };

/// Which operand of a binary operation is one value for the whole row.
enum class Broadcast { None, Left, Right };

/// real value = scale * (stored value - zero_point)
struct Affine {
  float scale = 1;
  int32_t zero_point = 0;
};

/// out = clamp((bias + left * left_factor + right * right_factor) >> shift) + zero_point, on unsigned bytes.
struct QuantizedAdd {
  /// 0x80 for int8, to make it unsigned and back.
  int32_t sign_flip = 0;
  int32_t left_factor = 0;
  int32_t right_factor = 0;
  int32_t bias = 0;
  int32_t shift = 0;
  int32_t low = 0;
  int32_t high = 0;
  int32_t zero_point = 0;
};

/// Operations on rows of `count` values. Nothing needs alignment, an output may be one of the inputs, and
/// no element's result depends on where in the row it stands.
struct ElementwiseKernels {
  void (*unary)(Unary op, const float* in, float* out, size_t count);
  void (*binary)(Binary op, Broadcast broadcast, const float* left, const float* right, float* out,
                 size_t count);
  void (*clamp)(const float* in, float low, float high, float* out, size_t count);
  /// out += factor * in
  void (*add_scaled)(const float* in, float factor, float* out, size_t count);
  /// out += left * right
  void (*add_product)(const float* left, const float* right, float* out, size_t count);

  float (*sum)(const float* in, size_t count);
  float (*dot)(const float* left, const float* right, size_t count);
  /// Widens `low` and `high` to hold every value.
  void (*widen_range)(const float* in, size_t count, float& low, float& high);
  /// out = softmax(beta * in)
  void (*softmax)(const float* in, float beta, float* out, size_t count);
  /// For `rows` rows that stand end to end. `scale` is gamma, and `shift`, which may be null, is beta.
  void (*layer_norm)(const float* in, const float* scale, const float* shift, float epsilon, float* out,
                     size_t count, size_t rows);
  /// RMSNorm: the same, with no mean subtracted.
  void (*rms_norm)(const float* in, const float* scale, const float* shift, float epsilon, float* out,
                   size_t count, size_t rows);
  /// out += scales[id] * the row `id` of `table`, for each id in turn.
  void (*add_int8_rows)(const int8_t* table, const float* scales, const int32_t* ids, size_t id_count,
                        float* out, size_t count);

  /// These round ties to even, and saturate.
  void (*quantize_int8)(const float* in, Affine affine, int8_t* out, size_t count);
  void (*quantize_uint8)(const float* in, Affine affine, uint8_t* out, size_t count);
  void (*quantize_int16)(const float* in, Affine affine, int16_t* out, size_t count);
  void (*dequantize_int8)(const int8_t* in, Affine affine, float* out, size_t count);
  void (*dequantize_uint8)(const uint8_t* in, Affine affine, float* out, size_t count);
  void (*dequantize_int16)(const int16_t* in, Affine affine, float* out, size_t count);
  void (*widen_float16)(const uint16_t* in, float* out, size_t count);
  void (*quantized_add)(const QuantizedAdd& add, const uint8_t* left, const uint8_t* right, uint8_t* out,
                        size_t count);
};

/// Those of `active_kernels()`.
const ElementwiseKernels& elementwise();

}  // namespace textlite::kernels
