#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tools/io/lines.h"
#include "tools/io/reader.h"

namespace textlite::io {

struct Request {
  std::string path;
  Needs needs;
  ReadOptions options;
  Reporter& reporter;

  bool needs_labels() const { return needs.labels == Need::Required; }
};

/// The rows of one format. `next` receives an empty row.
class Source {
 public:
  virtual ~Source() = default;
  virtual bool next(Row& row) = 0;
};

// Each keeps references to its arguments.
std::unique_ptr<Source> open_table(Lines& lines, const Request& request);
std::unique_ptr<Source> open_json(Lines& lines, const Request& request);
std::unique_ptr<Source> open_plain_lines(Lines& lines, const Request& request);
std::unique_ptr<Source> open_fasttext(Lines& lines, const Request& request);
std::unique_ptr<Source> open_conll(Lines& lines);
std::unique_ptr<Source> open_folder(const Request& request);

// For a file whose name does not tell its format.
bool starts_table(std::span<const std::string_view> lines, const Request& request);
bool is_table_header(std::string_view line, const Request& request);
bool starts_json(std::string_view line);
bool starts_fasttext(std::span<const std::string_view> lines, const Request& request);
bool starts_conll(std::string_view line);

/// Lower-cased, with its dot. That of "a.csv.gz" is ".csv".
std::string extension_of(const std::string& path);
bool is_image_name(const std::string& path);
/// Where an image that a data file names lies: beside that file, or else below the working folder.
std::string locate_image(const std::string& name, const Request& request);

}  // namespace textlite::io
