#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"

/// Splitting the lines of CSV and TSV files into fields.
namespace textlite::io {

using Fields = std::vector<std::string>;

/// Splitting stops just past it, since even an empty field takes 32 bytes.
inline constexpr size_t kMaxFields = 100'000;

struct Record {
  Fields fields;
  size_t line_count = 1;
};

/// The line that lies `ahead` past a record's first, or nothing past the end.
using LineAt = FunctionRef<std::optional<std::string_view>(size_t ahead)>;

/// One record as RFC 4180 quotes it, or nothing if its quotes do not fit that. Unless `is_strict`, a record
/// of one line may hold quotes that nobody doubled.
std::optional<Record> split_quoted(LineAt line_at, char separator, bool is_strict);

/// With quotes as ordinary characters.
Fields split_unquoted(std::string_view line, char separator);

/// For a look at a file's layout: the records that are not blank, each quoted or else unquoted.
std::vector<Fields> split_sample(std::span<const std::string_view> lines, char separator);

size_t count_filled(const Fields& fields);

}  // namespace textlite::io
