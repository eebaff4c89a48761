#include "device/base/os.h"

#ifdef __APPLE__
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <fmt/core.h>

#include <fstream>
#include <set>
#include <string>
#include <thread>

namespace textlite {

#ifdef __APPLE__
/// 0 for a name that this system does not know.
static int system_value(const char* name) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}
#endif

#if defined(__x86_64__) && defined(__linux__) && !defined(__ANDROID__)
// Of arch_prctl. Older headers lack them.
constexpr int kGetStatePermissions = 0x1022;
constexpr int kRequestStatePermission = 0x1023;
constexpr int kTileState = 18;

static bool processor_has_amx() {
  constexpr unsigned kBfloat16TilesAndInt8 = 1U << 22 | 1U << 24 | 1U << 25;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return cpu_has(CpuFeature::Avx512Vnni) && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
         (edx & kBfloat16TilesAndInt8) == kBfloat16TilesAndInt8;
}

static bool is_granted_amx() {
  uint64_t states = 0;
  return processor_has_amx() && syscall(SYS_arch_prctl, kGetStatePermissions, &states) == 0 &&
         (states >> kTileState & 1) != 0;
}

bool request_amx() {
  return processor_has_amx() && syscall(SYS_arch_prctl, kRequestStatePermission, kTileState) == 0;
}
#else
static bool is_granted_amx() { return false; }
bool request_amx() { return false; }
#endif

bool cpu_has(CpuFeature feature) {
  switch (feature) {
    case CpuFeature::Amx:
      return is_granted_amx();
#if defined(__x86_64__) && defined(__APPLE__)
    case CpuFeature::Avx2:
      return system_value("hw.optional.avx2_0") != 0 && system_value("hw.optional.fma") != 0;
    case CpuFeature::Avx512Vnni: {
      // macOS turns AVX-512 on at its first use, so only it knows whether it will. It has no name for VNNI.
      unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
      return system_value("hw.optional.avx512bw") != 0 && system_value("hw.optional.avx512dq") != 0 &&
             system_value("hw.optional.avx512vl") != 0 &&
             __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_AVX512VNNI) != 0;
    }
#elif defined(__x86_64__)
    case CpuFeature::Avx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case CpuFeature::AvxVnni: {  // which Clang 14 has no name for
      unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
      return cpu_has(CpuFeature::Avx2) && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 &&
             (eax & 1U << 4) != 0;
    }
    case CpuFeature::Avx512Vnni:
      return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__) && defined(__APPLE__)
    case CpuFeature::NeonDot:
      return system_value("hw.optional.arm.FEAT_DotProd") != 0;
    case CpuFeature::NeonI8mm:
      return system_value("hw.optional.arm.FEAT_I8MM") != 0;
#elif defined(__aarch64__) && defined(__linux__)
    case CpuFeature::NeonDot:
      return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
    case CpuFeature::NeonI8mm:
      return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
#elif defined(__arm__) && defined(__linux__)
    case CpuFeature::Neon:
      return (getauxval(AT_HWCAP) & 1 << 12) != 0;  // HWCAP_NEON to Bionic, and HWCAP_ARM_NEON to glibc
#endif
    default:
      return false;
  }
}

int physical_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    std::set<std::string> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (!CPU_ISSET(cpu, &allowed)) continue;
      std::string siblings = std::to_string(cpu);
      std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
          siblings;
      cores.insert(siblings);
    }
    return static_cast<int>(cores.size());
  }
#elif defined(__APPLE__)
  if (const int cores = system_value("hw.physicalcpu"); cores > 0) return cores;
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace textlite
