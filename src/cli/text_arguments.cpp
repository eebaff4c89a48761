#include "cli/text_arguments.h"

#include <sys/stat.h>

#include "device/base/error.h"

namespace textlite::cli {
namespace {

bool names_a_file(const std::string& text) {
  struct stat status {};
  return text.find('.') != std::string::npos && stat(text.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

void add_text_arguments(Flags& flags, jobs::TextSource& source, const char* help) {
  flags.add("TEXT", source.texts, help);
  flags.add("--input", source.input, "Read the texts from a data file; - is standard input")
      .value_name("FILE");
}

void warn_of_file_as_text(const std::vector<std::string>& texts, Reporter& reporter) {
  if (texts.size() != 1 || (texts[0] != "-" && !names_a_file(texts[0]))) return;
  reporter.warn(fmt::format("'{}' is taken as a text; to read {}, put --input before it", texts[0],
                            texts[0] == "-" ? "standard input" : "that file"));
}

void check_text_source(const jobs::TextSource& source, Reporter& reporter) {
  if (source.texts.empty() == source.input.empty()) {
    fail(ErrorCode::Usage, "give either a TEXT or --input FILE (- for standard input)");
  }
  warn_of_file_as_text(source.texts, reporter);
}

}  // namespace textlite::cli
