#include "tools/quantize/mode.h"

#include <array>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::quantize {
namespace {

constexpr std::array<std::string_view, 7> kModeNames = {"float32", "fp16", "int8-dynamic", "int8",
                                                        "int8x16", "int4", "auto"};

}  // namespace

std::string_view name_of(Mode mode) { return kModeNames.at(static_cast<size_t>(mode)); }

Mode parse_mode(std::string_view name) {
  std::string spelling = utf8::fold_case(name);
  for (char& letter : spelling) letter = letter == '_' ? '-' : letter;
  for (size_t index = 0; index < kModeNames.size(); ++index) {
    if (kModeNames[index] == spelling) return static_cast<Mode>(index);
  }
  fail(ErrorCode::Usage, "\"{}\" is not a mode; choose fp16, int8-dynamic, int8, int8x16, int4 or auto",
       name);
}

}  // namespace textlite::quantize
