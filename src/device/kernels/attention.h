#pragma once

#include <span>

#include "device/kernels/isa.h"
#include "device/kernels/multiply.h"

namespace textlite::kernels {

/// Added to the scores, times `factor`. A stride of 0 repeats one row for every query.
struct ScoreBias {
  const float* data = nullptr;
  int64_t query_stride = 0;
  float factor = 1;
};

/// One head of one text: out = softmax(scale * queries x transposed keys + biases) x values.
struct AttentionHead {
  MatrixView queries;
  MatrixView keys;
  MatrixView values;
  float scale = 1;
  std::span<const ScoreBias> biases;
  float* out = nullptr;
  int64_t out_stride = 0;
  /// Otherwise the columns after this head's are fetched into the cache meanwhile.
  bool is_last = true;
};

/// In floats. It grows with the number of keys, not with its square.
size_t attention_scratch(int64_t keys, int64_t key_size, int64_t value_size);

void attend(const AttentionHead& head, float* scratch, Isa isa = active_isa());

}  // namespace textlite::kernels
