#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/base/error.h"
#include "device/base/function_ref.h"
#include "tools/io/reader.h"

namespace textlite::jobs {

/// The texts of a command: those that were typed, or else those of a data file.
struct TextSource {
  std::vector<std::string> texts;
  std::string input;
  io::ReadOptions columns;
};

/// Runs `action`, and opens the message of an Error with the row's place, if it has one.
template <typename Action>
decltype(auto) in_place_of(const io::Row& row, Action&& action) {
  return row.place.empty() ? action() : in_context(row.place, action);
}

/// Throws for a text that is not UTF-8.
void check_typed_text(const std::string& text);

/// Streams the rows in batches, in order. The next batch may be long in coming.
void for_each_batch(const TextSource& source, const io::Needs& needs,
                    FunctionRef<void(std::span<const io::Row>)> receive);

}  // namespace textlite::jobs
