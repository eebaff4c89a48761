#include "device/kernels/kernel_table.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "device/base/error.h"
#include "device/base/os.h"
#include "device/base/utf8.h"

namespace textlite::kernels {
namespace {

std::vector<KernelTable> detect_kernels() {
  std::vector<KernelTable> tables{scalar_kernels()};
#if defined(__x86_64__)
  if (cpu_has(CpuFeature::Avx2)) tables.push_back(avx2_kernels());
  if (cpu_has(CpuFeature::AvxVnni)) tables.push_back(avx_vnni_kernels());
  if (cpu_has(CpuFeature::Avx512Vnni)) tables.push_back(avx512_kernels());
  if (cpu_has(CpuFeature::Amx)) tables.push_back(amx_kernels());
#elif defined(__aarch64__)
  tables.push_back(neon_kernels());
  if (cpu_has(CpuFeature::NeonDot)) tables.push_back(neon_dot_kernels());
  if (cpu_has(CpuFeature::NeonI8mm)) tables.push_back(neon_i8mm_kernels());
#elif defined(__arm__) && defined(__ARM_FP)
  if (cpu_has(CpuFeature::Neon)) tables.push_back(neon_kernels());
#elif defined(__wasm__)
  if (wasm_simd_kernels != nullptr) tables.push_back(wasm_simd_kernels());
  if (wasm_relaxed_kernels != nullptr) tables.push_back(wasm_relaxed_kernels());
#endif
  return tables;
}

const KernelTable& choose_kernels() {
  const char* forced = std::getenv("TEXTLITE_ISA");
  if (forced == nullptr || *forced == '\0') return supported_kernels().back();
  if (utf8::fold_case(forced) == "amx") request_amx();
  std::string choices;
  for (const KernelTable& table : supported_kernels()) {
    if (table.name == utf8::fold_case(forced)) return table;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", table.name);
  }
  fail(ErrorCode::Usage, "TEXTLITE_ISA is '{}', but this processor runs only: {}", forced, choices);
}

}  // namespace

std::span<const KernelTable> supported_kernels() {
  static const std::vector<KernelTable> supported = detect_kernels();
  return supported;
}

const KernelTable& active_kernels() {
  // A copy with no destructor, for threads that still run as the process exits.
  static const KernelTable active = choose_kernels();
  return active;
}

const ElementwiseKernels& elementwise() { return active_kernels().elementwise; }

}  // namespace textlite::kernels
