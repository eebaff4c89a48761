#include "cli/text_arguments.h"

#include <sys/stat.h>

#include "base/error.h"

namespace textlite::cli {
namespace {

bool names_a_file(const std::string& text) {
  struct stat status {};
  return text.find('.') != std::string::npos && stat(text.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

void warn_of_file_as_text(const std::vector<std::string>& texts, Reporter& reporter) {
  if (texts.size() != 1 || (texts[0] != "-" && !names_a_file(texts[0]))) return;
  reporter.warn(fmt::format("'{}' is taken as a text; to read {}, put --input before it", texts[0],
                            texts[0] == "-" ? "standard input" : "that file"));
}

void check_text_source(const std::vector<std::string>& texts, const std::string& input, Reporter& reporter) {
  if (texts.empty() == input.empty()) {
    fail(ErrorCode::Usage, "give either a TEXT or --input FILE (- for standard input)");
  }
  warn_of_file_as_text(texts, reporter);
}

}  // namespace textlite::cli
