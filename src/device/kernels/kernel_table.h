#pragma once

#include <span>

#include "device/kernels/elementwise.h"
#include "device/kernels/gemm_microkernels.h"
#include "device/kernels/ngram_kernels.h"

namespace textlite::kernels {

/// All the kernels of one instruction set.
struct KernelTable {
  /// As `TEXTLITE_ISA` spells it.
  const char* name;
  ElementwiseKernels elementwise;
  FloatGemmKernels float_gemm;
  Int8GemmKernels int8_gemm;
  LearningKernels learning;

  // These two may be null, which leaves the work to the caller's scalar loop.
  /// Rounds every product and every sum as that loop does, so that all processors give the same bits.
  void (*embedding_bag)(const EmbeddingBag& job);
  /// Hashes as many of the first windows as suits it, perhaps none, and returns that number.
  int32_t (*hash_windows)(const ShortHashes& job, int32_t* ids);
};

/// The tables that this processor runs, from the scalar reference to the fastest.
std::span<const KernelTable> supported_kernels();

/// The fastest of them, or the one that `TEXTLITE_ISA` names.
const KernelTable& active_kernels();

/// Each is one file of isa/, compiled for its instruction set: call it only on a processor that has it.
KernelTable scalar_kernels();
KernelTable avx2_kernels();
KernelTable avx512_kernels();
KernelTable neon_kernels();
KernelTable neon_dot_kernels();
KernelTable neon_i8mm_kernels();
#ifdef __wasm__
/// Null in a module that was linked without that file.
[[gnu::weak]] KernelTable wasm_simd_kernels();
[[gnu::weak]] KernelTable wasm_relaxed_kernels();
#endif

}  // namespace textlite::kernels
