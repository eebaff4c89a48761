#pragma once

#include <string_view>
#include <vector>

#include "tools/io/reader.h"

namespace textlite::io {

/// A column's usual names in simplified spelling, by rank. Two columns of one rank are ambiguous.
using UsualNames = std::vector<std::string_view>;

UsualNames text_names(Input input);
UsualNames pair_names(const Needs& needs);
UsualNames label_names(Input input);
UsualNames document_id_names();
UsualNames document_title_names();

}  // namespace textlite::io
