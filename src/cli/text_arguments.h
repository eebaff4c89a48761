#pragma once

#include <string>
#include <vector>

#include "base/reporter.h"

namespace textlite::cli {

/// Warns where the only TEXT is "-" or a file's name, which was probably meant for `--input`.
void warn_of_file_as_text(const std::vector<std::string>& texts, Reporter& reporter);

/// Throws ErrorCode::Usage unless just one of TEXT and `--input` is given. Warns as above.
void check_text_source(const std::vector<std::string>& texts, const std::string& input, Reporter& reporter);

}  // namespace textlite::cli
