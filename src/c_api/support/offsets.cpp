#include <textlite/textlite.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "c_api/support/arguments.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::c_api {
namespace {

/// A place in a text, in each unit.
using Position = std::array<size_t, TEXTLITE_UTF16 + 1>;

Position after_character(std::string_view text, Position position) {
  const bool is_surrogate_pair = utf8::next(text, position[TEXTLITE_BYTES]) > 0xFFFF;
  position[TEXTLITE_CODE_POINTS] += 1;
  position[TEXTLITE_UTF16] += is_surrogate_pair ? 2 : 1;
  return position;
}

}  // namespace

void convert_offsets(std::string_view text, int32_t from_unit, int32_t to_unit, std::span<size_t> offsets) {
  for (const int32_t unit : {from_unit, to_unit}) {
    if (unit < TEXTLITE_BYTES || unit > TEXTLITE_UTF16) {
      fail(ErrorCode::BadInput, "{} is no unit; give TEXTLITE_BYTES, TEXTLITE_CODE_POINTS or TEXTLITE_UTF16",
           unit);
    }
  }
  std::vector<size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t left, size_t right) { return offsets[left] < offsets[right]; });

  std::vector<size_t> converted(offsets.size());
  Position position{};
  for (const size_t index : order) {
    while (position[from_unit] < offsets[index]) {
      if (position[TEXTLITE_BYTES] == text.size()) {
        fail(ErrorCode::BadInput, "the offset {} lies past the text, which ends at {}", offsets[index],
             position[from_unit]);
      }
      const Position next = after_character(text, position);
      if (next[from_unit] > offsets[index]) break;
      position = next;
    }
    converted[index] = position[to_unit];
  }
  std::copy(converted.begin(), converted.end(), offsets.begin());
}

}  // namespace textlite::c_api
