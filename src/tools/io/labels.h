#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace textlite::io {

inline constexpr std::string_view kFastTextPrefix = "__label__";

/// A label as it looks: composed (NFC), without invisible characters, and with single plain spaces for any
/// white space.
std::string clean_label(std::string_view written);

/// Equal for the spellings of one label, in any letter case or Unicode form.
std::string label_key(std::string_view label);

/// The labels in "__label__a __label__b". None if the text holds anything else.
std::vector<std::string> split_fasttext_labels(std::string_view text);

/// What spreadsheets, pandas, R and databases write for a missing value: "NA", "#N/A", "nan", "NULL"…
bool is_missing_value(std::string_view label);

}  // namespace textlite::io
