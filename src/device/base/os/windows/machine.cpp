// os.h for Windows.
#include <intrin.h>

#include <algorithm>
#include <array>
#include <vector>

#include "device/base/os.h"
#include "device/base/os/windows/win32.h"
#include "device/base/sizes.h"

namespace textlite {

#if defined(_M_X64)
namespace {

/// The registers that the system saves. Wine's GetEnabledXStateFeatures leaves out those of AVX-512.
uint64_t saved_state() {
#ifdef _MSC_VER
  return _xgetbv(0);
#else
  uint32_t state = 0;
  asm volatile("xgetbv" : "=a"(state) : "c"(0) : "edx");
  return state;
#endif
}

}  // namespace

bool cpu_has(CpuFeature feature) {
  enum Register { Eax, Ebx, Ecx, Edx };
  const auto cpuid = [](int leaf, Register which, int subleaf = 0) {
    std::array<int, 4> registers{};
    __cpuidex(registers.data(), leaf, subleaf);
    return static_cast<uint32_t>(registers[which]);
  };
  const auto has_all = [](uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; };
  constexpr uint32_t kFma = 1U << 12, kOsXsave = 1U << 27, kF16c = 1U << 29;  // of leaf 1
  constexpr uint32_t kAvx2 = 1U << 5, kAvx512FDqBwVl = 3U << 16 | 3U << 30, kVnni = 1U << 11,
                     kAvxVnni = 1U << 4;
  constexpr uint64_t kAvxState = 0x04, kAvx512State = 0xE0;

  const bool has_avx2 = cpuid(0, Eax) >= 7 && has_all(cpuid(1, Ecx), kFma | kOsXsave | kF16c) &&
                        has_all(saved_state(), kAvxState) && has_all(cpuid(7, Ebx), kAvx2);
  if (feature == CpuFeature::Avx2) return has_avx2;
  if (feature == CpuFeature::AvxVnni) return has_avx2 && has_all(cpuid(7, Eax, 1), kAvxVnni);
  return feature == CpuFeature::Avx512Vnni && has_avx2 && has_all(saved_state(), kAvx512State) &&
         has_all(cpuid(7, Ebx), kAvx512FDqBwVl) && has_all(cpuid(7, Ecx), kVnni);
}
#else
bool cpu_has(CpuFeature /*feature*/) { return false; }
#endif

bool request_amx() { return false; }

int physical_cores() {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(bytes /
                                                          sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!GetLogicalProcessorInformation(parts.data(), &bytes)) return 0;
  DWORD_PTR allowed = 0;  // which it stays where the process spans several groups of 64 processors
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return static_cast<int>(std::count_if(parts.begin(), parts.end(), [&](const auto& part) {
    return part.Relationship == RelationProcessorCore &&
           (allowed == 0 || (part.ProcessorMask & allowed) != 0);
  }));
}

/// Large pages need a privilege that users lack.
LargePages allocate_large_pages(size_t bytes) {
  void* memory = VirtualAlloc(nullptr, checked_size(bytes) + 1, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  return {static_cast<uint8_t*>(memory), {memory, bytes}};
}

void ReleasePages::operator()(uint8_t* /*start*/) const { VirtualFree(allocation, 0, MEM_RELEASE); }

/// Unlocking pages that are not locked takes them out of the working set.
void drop_file_pages(std::span<const uint8_t> bytes) {
  VirtualUnlock(const_cast<uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace textlite
