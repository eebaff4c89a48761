#pragma once

#include <span>
#include <string_view>

namespace textlite::kernels {

/// Instruction sets. Sources in the folder of the same name are compiled for it.
enum class Isa { Scalar, Avx2, Avx512, Neon, NeonDot, NeonI8mm };

std::string_view name_of(Isa isa);

/// Those that this processor runs, from the scalar reference to the best.
std::span<const Isa> supported_isas();

/// The best supported set, or the one that `TEXTLITE_ISA` names.
Isa active_isa();

}  // namespace textlite::kernels
