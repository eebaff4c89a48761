#include "tools/io/reader.h"

#include <sys/stat.h>

#include <algorithm>

#include "device/base/error.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

bool is_one_of(const std::string& extension, std::initializer_list<std::string_view> extensions) {
  return std::ranges::find(extensions, extension) != extensions.end();
}

bool is_folder(const std::string& path) {
  struct stat status = {};
  return path != "-" && stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

bool needs_pairs(const Needs& needs) {
  return needs.input == Input::Question || (needs.input == Input::Text && needs.pair == Need::Required);
}

/// The first line with any text, left in place: in plain text the blank lines before it are inputs too.
std::string first_line(Lines& lines, bool may_wait) {
  for (size_t ahead = 0; (ahead == 0 || may_wait || lines.has_arrived(ahead)) && lines.peek(ahead); ++ahead) {
    if (!trim(*lines.peek(ahead)).empty()) return *lines.peek(ahead);
  }
  return "";
}

std::unique_ptr<Source> open_by_format(Lines& lines, const Request& request) {
  const auto& [path, needs, options] = request;
  const std::string extension = extension_of(path);
  if (is_one_of(extension, {".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".arrow"})) {
    fail(ErrorCode::Unsupported, "{}: cannot read {} files; save it as CSV", path, extension);
  }
  if (is_one_of(extension, {".gz", ".zip", ".bz2", ".xz", ".zst"})) {
    fail(ErrorCode::Unsupported, "{}: unpack it first, or pipe it to standard input, which is '-'", path);
  }
  const bool needs_columns = request.needs_labels() || needs_pairs(needs) || needs.input == Input::Choices;
  const std::string line = first_line(lines, needs_columns);

  if (is_one_of(extension, {".json", ".jsonl", ".ndjson"})) return open_json(lines, request);
  if (has_fasttext_label(line) && !needs_pairs(needs)) return open_fasttext(lines);
  if (is_one_of(extension, {".conll", ".iob", ".bio"})) return open_conll(lines);
  if (needs.input == Input::Words && starts_conll(line) && extension != ".csv") return open_conll(lines);
  if (is_one_of(extension, {".csv", ".tsv", ".tab"})) return open_table(lines, request);
  if (starts_json(line)) return open_json(lines, request);
  const bool names_columns = !options.text_column.empty() || !options.pair_column.empty();
  if (names_columns || is_table_header(line, request)) return open_table(lines, request);
  if (needs.input == Input::Words && needs_columns) return open_conll(lines);
  return needs_columns ? open_table(lines, request) : open_plain_lines(lines, request);
}

/// What a row lacks to be of use, or null.
const char* what_is_missing(const Row& row, const Request& request) {
  const bool is_image = request.needs.input == Input::Image;
  if (is_image && row.image_path.empty()) return "no JPEG or PNG image";
  if (!request.needs_labels()) return nullptr;
  if (!row.is_labelled) return request.needs.input == Input::Question ? "no answer" : "no label";
  return !is_image && trim(row.text).empty() ? "no text" : nullptr;
}

}  // namespace

struct Reader::State {
  Request request;
  std::optional<Lines> lines;
  std::unique_ptr<Source> source;
  uint64_t delivered = 0;
  uint64_t skipped = 0;
  std::string first_skipped;
};

Reader::Reader(const std::string& path, const Needs& needs, const ReadOptions& options)
    : state_(std::make_unique<State>()) {
  state_->request = {path, needs, options};
  if (!is_folder(path)) {
    state_->source = open_by_format(state_->lines.emplace(path, options.encoding), state_->request);
  } else if (needs_pairs(needs) || needs.input == Input::Choices) {
    fail(ErrorCode::BadInput, "{} is a folder, which cannot hold pairs or choices; give a CSV or JSON file",
         path);
  } else {
    state_->source = open_folder(state_->request);
  }
}

Reader::Reader(Reader&&) noexcept = default;
Reader::~Reader() = default;

bool Reader::next(Row& row) {
  for (row = {}; state_->source->next(row); row = {}) {
    row.is_labelled = row.is_labelled || !row.labels.empty() || !row.tags.empty() || !row.answers.empty();
    const char* missing = what_is_missing(row, state_->request);
    if (!missing) {
      ++state_->delivered;
      return true;
    }
    if (state_->skipped++ == 0) state_->first_skipped = fmt::format("{}, which has {}", row.place, missing);
  }
  if (state_->delivered == 0 && state_->request.needs_labels()) {
    fail(ErrorCode::BadInput, "{} has no rows{}; give it labelled examples",
         state_->lines ? state_->lines->name() : state_->request.path,
         state_->skipped > 0 ? fmt::format(" that can be used ({})", skipped_message()) : "");
  }
  return false;
}

bool Reader::would_wait() const { return state_->lines && state_->lines->would_wait(); }

uint64_t Reader::skipped_rows() const { return state_->skipped; }

std::string Reader::skipped_message() const {
  if (state_->skipped == 0) return "";
  if (state_->skipped == 1) return "skipped 1 row: " + state_->first_skipped;
  return fmt::format("skipped {} rows, the first at {}", state_->skipped, state_->first_skipped);
}

}  // namespace textlite::io
