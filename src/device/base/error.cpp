#include "device/base/error.h"

namespace textlite {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  // A message may quote the input, which has any size. Its place comes first and its cure last.
  constexpr size_t kKeptAtEachEnd = 1500;
  std::string message = fmt::vformat(format, arguments);
  if (message.size() > 2 * kKeptAtEachEnd + 100) {
    const auto start_of_character = [&](size_t at) {
      while (at > 0 && (message[at] & 0xC0) == 0x80) --at;
      return at;
    };
    const size_t first = start_of_character(kKeptAtEachEnd);
    message.replace(first, start_of_character(message.size() - kKeptAtEachEnd) - first, " … ");
  }
  throw Error(code, message);
}

}  // namespace textlite
