#pragma once

#include "tools/export/blocks.h"

namespace textlite::exporter {

/// What the layers know of the input. B is the batch, and T the length.
struct Tokens {
  int32_t batch = 1;
  /// The longest that T can be.
  int32_t max_length = 0;
  bool fixed_length = false;

  TensorId ids = kNoTensor;    // int32 [B, T]
  TensorId types = kNoTensor;  // int32 [B, T], or absent where all are 0
  TensorId real = kNoTensor;   // int32 [B, T]: 1 for a token, 0 for padding
  /// As `real`, less the tokens of a prompt that pooling leaves out.
  TensorId pooled = kNoTensor;
  TensorId positions = kNoTensor;  // int32 [T]: 0, 1, 2...
};

/// The value of a score that softmax must ignore.
inline constexpr float kMaskedScore = -10000;

/// Fills in `positions`, without SHAPE, which would keep LiteRT from knowing shapes before a run.
void add_positions(const Blocks& blocks, Tokens& tokens);

/// An int32 [B, T] as a float [B, T, 1], by which token vectors can be multiplied.
TensorId per_token_factor(const Blocks& blocks, TensorId values);

}  // namespace textlite::exporter
