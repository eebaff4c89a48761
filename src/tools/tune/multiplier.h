#pragma once

#include "device/kernels/gemm.h"
#include "device/runtime/frame.h"
#include "tools/tune/bfloat16.h"

namespace textlite::tune {

/// Of the operands of a layer's products. Sums, weights and all else are always float32.
enum class Precision { Float32, Bfloat16 };

/// Bfloat16 where the processor multiplies it, unless `TEXTLITE_ISA` names an older instruction set.
Precision fastest_precision();

/// Uninitialized memory that only ever grows.
class Scratch {
 public:
  /// Keeps the first `kept`.
  template <typename T = float>
  T* reserve(size_t count, size_t kept = 0) {
    return reinterpret_cast<T*>(buffer_.reserve(count * sizeof(T), bytes_, kept * sizeof(T)));
  }
  float* floats() const { return reinterpret_cast<float*>(buffer_.data()); }
  uint64_t bytes() const { return bytes_; }

 private:
  Buffer buffer_;
  uint64_t bytes_ = 0;
};

/// GEMM for operands that change at every step. No result depends on the number of threads.
class Multiplier {
 public:
  Multiplier(ThreadPool& threads, Precision precision);

  /// out (+)= left x right. One of each operand's strides is 1, and `out` is row-major with no gaps.
  void multiply(const kernels::MatrixView& left, const kernels::MatrixView& right, float* out,
                kernels::Accumulate accumulate);

 private:
  /// Some rows of one panel's columns.
  struct Block {
    int64_t row;
    int64_t rows;
    int64_t column;
    int columns;
  };
  void for_each_block(int64_t rows, int64_t columns, FunctionRef<void(const Block&, Scratch&)> body);
  void multiply_floats(kernels::MatrixView left, const kernels::MatrixView& right, float* out,
                       kernels::Accumulate accumulate);
  void multiply_bfloat16(const kernels::MatrixView& left, const kernels::MatrixView& right, float* out,
                         kernels::Accumulate accumulate);
  /// With the zeros that fill the last group.
  int64_t pairs_for(int64_t depth) const;
  /// For up to kPanelColumns of the matrix's rows. These write [row][pair], and [pair][kPanelColumns].
  void pair_by_row(const kernels::MatrixView& band, uint32_t* to) const;
  void pair_by_depth(const kernels::MatrixView& band, uint32_t* to) const;

  ThreadPool& threads_;
  const kernels::FloatGemmKernels& floats_ = kernels::active_kernels().float_gemm;
  const Bfloat16Kernels* bfloat16_;
  Scratch left_;
  std::vector<Scratch> by_thread_;
};

}  // namespace textlite::tune
