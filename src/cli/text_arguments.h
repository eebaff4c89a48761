#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "tools/jobs/text_source.h"

namespace textlite::cli {

/// TEXT and `--input`. Declare any positional argument that stands before TEXT first.
void add_text_arguments(Flags& flags, jobs::TextSource& source, const char* help = "The texts");

/// Warns where the only TEXT is "-" or a file's name, which was probably meant for `--input`.
void warn_of_file_as_text(const std::vector<std::string>& texts, Reporter& reporter);

/// Throws ErrorCode::Usage unless just one of TEXT and `--input` is given. Warns as above.
void check_text_source(const jobs::TextSource& source, Reporter& reporter);

}  // namespace textlite::cli
