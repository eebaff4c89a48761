#include "tools/io/reader.h"

#include <algorithm>

#include "device/base/columns.h"
#include "device/base/error.h"
#include "tools/io/file_system.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

bool needs_pairs(const Needs& needs) {
  return needs.input == Input::Question || (needs.input == Input::Text && needs.pair == Need::Required);
}

/// The first lines from the first with any text, left in place: in plain text, blank lines are inputs too.
std::vector<std::string_view> opening_lines(Lines& lines, bool may_wait) {
  lines.peek();  // a file in another encoding is refused as that
  std::vector<std::string_view> sample = lines.sample(may_wait);
  sample.erase(sample.begin(), std::ranges::find_if(sample, [](auto line) { return !trim(line).empty(); }));
  if (sample.empty()) sample.emplace_back();
  return sample;
}

Source open_by_format(Lines& lines, const Request& request) {
  const auto& [path, needs, options, reporter] = request;
  const std::string extension = extension_of(path);
  if (is_one_of(extension, {".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".arrow"})) {
    fail(ErrorCode::Unsupported, "{}: cannot read {} files; save it as CSV", path, extension);
  }
  if (options.content_of(path) || is_one_of(extension, {".json", ".jsonl", ".ndjson"})) {
    return open_json(lines, request);
  }
  const bool needs_columns = request.needs_labels() || needs_pairs(needs) || needs.input == Input::Choices;
  const std::vector<std::string_view> opening = opening_lines(lines, needs_columns);
  const bool is_named_table = is_one_of(extension, {".csv", ".tsv", ".tab"});

  if (!is_named_table && starts_json(opening[0])) return open_json(lines, request);
  if (!options.id_column.empty() || !options.title_column.empty()) return open_table(lines, request);
  if (!needs_pairs(needs) && starts_fasttext(opening, request)) return open_fasttext(lines, request);
  if (is_one_of(extension, {".conll", ".iob", ".bio"})) return open_conll(lines);
  if (needs.input == Input::Words && starts_conll(opening[0]) && extension != ".csv")
    return open_conll(lines);
  const bool names_columns = !options.text_columns.empty() || !options.pair_column.empty();
  if (is_named_table || names_columns || starts_table(opening, request)) return open_table(lines, request);
  if (needs.input == Input::Words && needs_columns) return open_conll(lines);
  return needs_columns ? open_table(lines, request) : open_plain_lines(lines, request);
}

/// What a row lacks to be of use, or null.
const char* what_is_missing(const Row& row, const Request& request) {
  if (row.is_missing && request.needs.labels == Need::No) return nullptr;
  const bool is_image = request.needs.input == Input::Image;
  if (is_image && row.image_path.empty()) return "no JPEG or PNG image";
  if (!request.needs_labels()) return nullptr;
  if (!row.is_labelled) return request.needs.input == Input::Question ? "no answer" : "no label";
  const auto is_text = [](char c) { return c != kColumnSeparator && !trim({&c, 1}).empty(); };
  return !is_image && std::ranges::none_of(row.text, is_text) ? "no text" : nullptr;
}

}  // namespace

const std::string* ReadOptions::content_of(const std::string& name) const {
  const auto found = in_memory.find(name);
  return found == in_memory.end() ? nullptr : found->second.get();
}

Reader::Reader(const std::string& path, const Needs& needs, const ReadOptions& options, Reporter* reporter)
    : request_{path, needs, options, reporter ? *reporter : silent_} {
  const std::string* content = options.content_of(path);
  if (content || path == "-" || !is_folder(path)) {
    source_ = open_by_format(lines_.emplace(path, options.encoding, content), request_);
  } else if (needs_pairs(needs) || needs.input == Input::Choices) {
    fail(ErrorCode::BadInput, "{} is a folder, which cannot hold pairs or choices; give a CSV or JSON file",
         path);
  } else {
    source_ = open_folder(request_);
  }
}

bool Reader::next(Row& row) {
  for (row = {}; source_(row); row = {}) {
    row.is_labelled = row.is_labelled || !row.labels.empty() || !row.tags.empty() || !row.answers.empty();
    const char* missing = what_is_missing(row, request_);
    if (!missing) {
      ++delivered_;
      return true;
    }
    if (skipped_++ == 0) first_skipped_ = fmt::format("{}, which has {}", row.place, missing);
  }
  if (delivered_ == 0 && request_.needs_labels()) {
    fail(ErrorCode::BadInput, "{} has no rows{}; give it labelled examples",
         lines_ ? lines_->name() : request_.path,
         skipped_ > 0 ? fmt::format(" that can be used ({})", skipped_message()) : "");
  }
  if (skipped_ > 0) request_.reporter.warn(skipped_message());
  return false;
}

std::string Reader::skipped_message() const {
  if (skipped_ == 0) return "";
  if (skipped_ == 1) return "skipped 1 row: " + first_skipped_;
  return fmt::format("skipped {} rows, the first at {}", skipped_, first_skipped_);
}

}  // namespace textlite::io
