#include "device/kernels/isa.h"

#include <cstdlib>
#include <string>
#include <vector>

#if defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/kernels/instruction_sets.h"

namespace textlite::kernels {
namespace {

struct InstructionSet {
  Isa isa;
  std::string_view name;
  bool (*supported)();
  const ElementwiseKernels& elementwise;
  const FloatTiles& float_tiles;
  const Int8Tiles& int8_tiles;
};

bool always() { return true; }

#if defined(__x86_64__)
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
bool has_avx512() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__) && defined(__APPLE__)
bool has_feature(const char* name) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
}
bool has_dot() { return has_feature("hw.optional.arm.FEAT_DotProd"); }
bool has_i8mm() { return has_feature("hw.optional.arm.FEAT_I8MM"); }
#elif defined(__aarch64__)
bool has_dot() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
bool has_i8mm() { return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0; }
#endif

/// From the reference to the fastest.
constexpr InstructionSet kInstructionSets[] = {
    {Isa::Scalar, "scalar", always, kScalarElementwise, kScalarFloatTiles, kScalarInt8Tiles},
#if defined(__x86_64__)
    {Isa::Avx2, "avx2", has_avx2, kAvx2Elementwise, kAvx2FloatTiles, kAvx2Int8Tiles},
    {Isa::Avx512, "avx512", has_avx512, kAvx512Elementwise, kAvx512FloatTiles, kAvx512Int8Tiles},
#elif defined(__aarch64__)
    {Isa::Neon, "neon", always, kNeonElementwise, kNeonFloatTiles, kNeonInt8Tiles},
    {Isa::NeonDot, "neon-dot", has_dot, kNeonElementwise, kNeonFloatTiles, kNeonDotInt8Tiles},
    {Isa::NeonI8mm, "neon-i8mm", has_i8mm, kNeonElementwise, kNeonFloatTiles, kNeonI8mmInt8Tiles},
#endif
};

const InstructionSet& instruction_set(Isa isa) {
  for (const InstructionSet& set : kInstructionSets) {
    if (set.isa == isa) return set;
  }
  fail(ErrorCode::Unsupported, "this build has no kernels for that instruction set");
}

Isa choose_isa() {
  const char* forced = std::getenv("TEXTLITE_ISA");
  if (forced == nullptr || *forced == '\0') return supported_isas().back();
  std::string choices;
  for (const Isa isa : supported_isas()) {
    if (name_of(isa) == utf8::fold_case(forced)) return isa;
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", name_of(isa));
  }
  fail(ErrorCode::Usage, "TEXTLITE_ISA is '{}', but this processor runs only: {}", forced, choices);
}

}  // namespace

std::string_view name_of(Isa isa) { return instruction_set(isa).name; }

std::span<const Isa> supported_isas() {
  static const std::vector<Isa> supported = [] {
    std::vector<Isa> found;
    for (const InstructionSet& set : kInstructionSets) {
      if (set.supported()) found.push_back(set.isa);
    }
    return found;
  }();
  return supported;
}

Isa active_isa() {
  static const Isa active = choose_isa();
  return active;
}

const ElementwiseKernels& elementwise(Isa isa) { return instruction_set(isa).elementwise; }
const FloatTiles& float_tiles(Isa isa) { return instruction_set(isa).float_tiles; }
const Int8Tiles& int8_tiles(Isa isa) { return instruction_set(isa).int8_tiles; }

}  // namespace textlite::kernels
