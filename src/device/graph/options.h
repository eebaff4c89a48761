#pragma once

#include <cstdint>
#include <vector>

#include "device/graph/dtype.h"

namespace textlite {

/// Numbered as in a .tflite file.
enum class Activation : uint8_t { None = 0, Relu = 1, ReluN1To1 = 2, Relu6 = 3, Tanh = 4, SignBit = 5 };
enum class Padding : uint8_t { Same = 0, Valid = 1 };

/// The options of every known operator, flat: each reads the few that concern it. The defaults suit a new
/// operator; the reader sets every field of an operator's own table, as the file has it.
struct Options {
  Activation activation = Activation::None;

  // Convolutions and pools.
  Padding padding = Padding::Valid;
  int32_t stride_height = 1;
  int32_t stride_width = 1;
  int32_t dilation_height = 1;
  int32_t dilation_width = 1;
  int32_t filter_height = 1;
  int32_t filter_width = 1;
  int32_t depth_multiplier = 1;

  // Matrix products.
  bool asymmetric_quantize_inputs = false;
  bool shuffled_weights = false;
  bool transpose_left = false;
  bool transpose_right = false;
  DType quantized_bias_type = DType::Float32;  // Float32 stands for "not set"

  bool keep_dims = false;  // reductions, and FULLY_CONNECTED's keep_num_dims
  int32_t axis = 0;
  int32_t batch_dims = 0;
  int32_t count = 0;                 // of PACK, UNPACK, SPLIT and SPLIT_V
  std::vector<int32_t> dimensions;   // RESHAPE's new shape; SQUEEZE's axes
  DType output_type = DType::Int32;  // SHAPE, ARG_MAX and ARG_MIN

  // STRIDED_SLICE.
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  int32_t ellipsis_mask = 0;
  int32_t new_axis_mask = 0;
  int32_t shrink_axis_mask = 0;
  bool end_is_offset = false;

  float alpha = 0;                  // LEAKY_RELU
  float beta = 1;                   // SOFTMAX
  bool approximate = false;         // GELU's tanh form
  bool exclusive = false;           // CUMSUM
  bool reverse = false;             // CUMSUM
  bool power_of_two_scale = false;  // int16 ADD and SUB

  bool operator==(const Options& other) const = default;
};

}  // namespace textlite
