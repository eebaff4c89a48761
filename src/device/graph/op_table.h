#pragma once

#include <string>
#include <string_view>

#include "device/graph/graph.h"

namespace textlite {

/// "FULLY_CONNECTED" and so on, also for builtin codes that textlite does not run. Empty for a code that is
/// newer than textlite.
std::string_view name_of(OpCode code);

/// For messages: the builtin name, a custom operator's own name, or "builtin operator 999".
std::string operator_name(const Operator& op);

/// True for every enumerator of OpCode but Custom.
bool is_known(OpCode code);

/// Throws ErrorCode::Damaged if a known operator has too few or too many inputs or outputs, or omits one that
/// it needs. Accepts any other operator.
void check_operand_counts(const Operator& op);

}  // namespace textlite
