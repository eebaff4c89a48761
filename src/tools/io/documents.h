#pragma once

#include <string>

#include "device/base/function_ref.h"
#include "tools/io/reader.h"

namespace textlite::io {

/// A row or a file. Its `id` is always there.
struct ReadDocument {
  Row row;
  bool is_file = false;
  /// Why the file cannot be read as text; otherwise empty.
  std::string fault;
};

/// Streams the rows of a data file, the text and Markdown files below a folder, or one Markdown file. A row
/// without an id goes by its number, and a file by its path in the folder. `except` is a file to pass over.
void read_documents(const std::string& path, const ReadOptions& options, const std::string& except,
                    Reporter& reporter, FunctionRef<void(ReadDocument&&)> receive);

/// How many that will give; 0 for a pipe. It reads a data file through, and so throws for a malformed row.
uint64_t count_documents(const std::string& path, const ReadOptions& options, const std::string& except);

}  // namespace textlite::io
