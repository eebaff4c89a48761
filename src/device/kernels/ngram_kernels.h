#pragma once

#include <cstddef>
#include <cstdint>

// The operands of the n-gram models' kernels: feature hashing, embedding bags and training.

namespace textlite::kernels {

inline constexpr uint64_t kMurmurMultiplier = 0xc6a4a7935bd1e995;
inline constexpr int kMurmurShift = 47;

/// ids[i] = 1 + MurmurHash64A(`length` bytes from bytes[i]) mod buckets
struct ShortHashes {
  static constexpr int32_t kMaxLength = 7;
  static constexpr uint64_t kMaxBuckets = 1 << 20;

  /// Readable for 8 bytes past the last window.
  const char* bytes;
  int32_t windows;
  int32_t length;
  uint64_t seed;
  uint64_t buckets;
};

struct WeightedRow {
  int32_t row = 0;
  float weight = 1;
};

/// sum += weight * scale * row, for each row in turn. The encodings are those of ngrams/matrix.h.
struct EmbeddingBag {
  enum class Encoding { Float32, BFloat16, Uint8, Uint4 };
  static constexpr size_t kFewestColumns = 8;

  Encoding encoding;
  const uint8_t* data;
  size_t row_bytes;
  const uint8_t* scales;  // bfloat16, for the integer encodings
  const WeightedRow* rows;
  size_t row_count;
  float* sum;
  size_t columns;
};

/// Some rows of a table. Its width is a multiple of 4, and an id may repeat.
struct ChosenRows {
  float* table;
  int width;
  const int32_t* ids;
  int count;
};

struct AdamState {
  float* weights;
  float* means;
  float* squares;
  size_t count;
};

inline constexpr float kAdamMeanDecay = 0.9F;
inline constexpr float kAdamSquareDecay = 0.999F;
inline constexpr float kAdamEpsilon = 1e-4F;

/// The inner loops of training. Every instruction set gives the same bits.
struct LearningKernels {
  void (*sum_rows)(const ChosenRows& rows, float* sum);
  /// Each row += rates[its id] * step
  void (*add_to_rows)(const ChosenRows& rows, const float* rates, const float* step);
  /// `rate` includes the correction for the moments' start at zero.
  void (*adam_step)(const AdamState& state, const float* gradients, float rate);
};

}  // namespace textlite::kernels
