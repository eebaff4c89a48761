#include "tools/quantize/integer/rules.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "device/graph/op_table.h"

namespace textlite::quantize {
namespace {

TEST(Rules, EveryKnownOperatorHasExactlyOne) {
  for (const OpCode code : known_op_codes()) {
    EXPECT_EQ(std::ranges::count(all_rules(), code, &Rule::code), 1) << name_of(code);
  }
  EXPECT_EQ(all_rules().size(), known_op_codes().size());
}

TEST(Rules, AnUnknownOperatorStaysInFloat) {
  for (const OpCode code : {OpCode::Custom, static_cast<OpCode>(9999)}) {
    EXPECT_FALSE(rule_of(code).runs_in(DType::Int8) || rule_of(code).runs_in(DType::Int16));
  }
}

}  // namespace
}  // namespace textlite::quantize
