#include "tools/io/option_checks.h"

#include <sys/stat.h>
#include <unistd.h>

#include "device/base/error.h"
#include "tools/io/text.h"

namespace textlite::io {

void require_usage(bool holds, std::string_view message) {
  if (!holds) fail(ErrorCode::Usage, "{}", message);
}

void require_between(std::string_view flag, std::optional<double> value, double lowest, double highest) {
  if (!value || (*value >= lowest && *value <= highest)) return;
  fail(ErrorCode::Usage, "{}: {} is not between {} and {}", flag, *value, lowest, highest);
}

void protect_inputs(const std::string& output, const std::vector<std::string>& inputs) {
  struct stat written {};
  if (stat(output.c_str(), &written) != 0) return;
  for (const std::string& input : inputs) {
    struct stat read {};
    const bool exists = (input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read)) == 0;
    if (exists && read.st_dev == written.st_dev && read.st_ino == written.st_ino) {
      fail(ErrorCode::Usage, "{} is one of the inputs, and would be written over; name another output",
           output);
    }
  }
}

void refuse_choice(std::string_view name, const std::vector<std::string>& names) {
  fail(ErrorCode::Usage, "'{}' is not one of {}", name, join(names, ", "));
}

}  // namespace textlite::io
