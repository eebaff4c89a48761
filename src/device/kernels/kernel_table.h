#pragma once

#include <span>

#include "device/kernels/elementwise.h"
#include "device/kernels/gemm_microkernels.h"
#include "device/kernels/ngram_kernels.h"
#include "device/kernels/rounded_attention.h"
#include "device/kernels/row_products.h"

namespace textlite::kernels {

/// How a thread's matrix registers are set up.
struct alignas(kCacheLine) MatrixUnitState {
  uint8_t bytes[kCacheLine];
};

/// All the kernels of one instruction set.
struct KernelTable {
  /// As `TEXTLITE_ISA` spells it.
  const char* name;
  ElementwiseKernels elementwise;
  FloatGemmKernels float_gemm;
  Int8GemmKernels int8_gemm;
  LearningKernels learning;

  // These may be null, which leaves the work to the caller's scalar loop.
  /// Rounds every product and every sum as that loop does, so that all processors give the same bits.
  void (*embedding_bag)(const EmbeddingBag& job);
  /// Hashes as many of the first windows as suits it, perhaps none, and returns that number.
  int32_t (*hash_windows)(const ShortHashes& job, int32_t* ids);
  void (*row_products)(const RowProducts& job);
  RoundedAttentionKernels rounded_attention;
  /// For four-bit weights in blocks of a multiple of kShortSumDepth. It takes them without multipliers.
  Int8GemmKernels int4_gemm;

  /// Null without a matrix unit.
  void (*claim_matrix_unit)(MatrixUnitState& before);
  void (*restore_matrix_unit)(const MatrixUnitState& before);
};

/// Sets up this thread's matrix unit, if the kernels use one, and then leaves it as the host app had it.
class MatrixUnitScope {
 public:
  explicit MatrixUnitScope(const KernelTable& table, bool is_needed = true)
      : restore_(is_needed ? table.restore_matrix_unit : nullptr) {
    if (restore_) table.claim_matrix_unit(before_);
  }
  MatrixUnitScope(const MatrixUnitScope&) = delete;
  MatrixUnitScope& operator=(const MatrixUnitScope&) = delete;
  ~MatrixUnitScope() {
    if (restore_) restore_(before_);
  }

 private:
  MatrixUnitState before_;
  void (*restore_)(const MatrixUnitState& before);
};

/// The tables that this processor runs, from the scalar reference to the fastest.
std::span<const KernelTable> supported_kernels();

/// The fastest of them, or the one that `TEXTLITE_ISA` names.
const KernelTable& active_kernels();

/// Each is one file of isa/, compiled for its instruction set: call it only on a processor that has it.
KernelTable scalar_kernels();
KernelTable avx2_kernels();
KernelTable avx_vnni_kernels();
KernelTable avx512_kernels();
KernelTable amx_kernels();
KernelTable neon_kernels();
KernelTable neon_dot_kernels();
KernelTable neon_i8mm_kernels();
#ifdef __wasm__
/// Null in a module that was linked without that file.
[[gnu::weak]] KernelTable wasm_simd_kernels();
[[gnu::weak]] KernelTable wasm_relaxed_kernels();
#endif

}  // namespace textlite::kernels
