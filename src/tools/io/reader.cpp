#include "tools/io/reader.h"

#include <algorithm>
#include <filesystem>

#include "device/base/error.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

bool is_one_of(const std::string& extension, std::initializer_list<std::string_view> extensions) {
  return std::ranges::find(extensions, extension) != extensions.end();
}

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
  if (!options.id_column.empty()) return open_table(lines, request);
  if (!needs_pairs(needs) && starts_fasttext(opening, request)) return open_fasttext(lines, request);
  if (is_one_of(extension, {".conll", ".iob", ".bio"})) return open_conll(lines);
  if (needs.input == Input::Words && starts_conll(opening[0]) && extension != ".csv")
    return open_conll(lines);
  const bool names_columns = !options.text_column.empty() || !options.pair_column.empty();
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
  return !is_image && trim(row.text).empty() ? "no text" : nullptr;
}

}  // namespace

const std::string* ReadOptions::content_of(const std::string& name) const {
  const auto found = in_memory.find(name);
  return found == in_memory.end() ? nullptr : found->second.get();
}

struct Reader::State {
  State(const std::string& path, const Needs& needs, const ReadOptions& options, Reporter* reporter)
      : request{path, needs, options, reporter ? *reporter : silent} {}

  Reporter silent;
  Request request;
  std::optional<Lines> lines;
  Source source;
  uint64_t delivered = 0;
  uint64_t skipped = 0;
  std::string first_skipped;
};

Reader::Reader(const std::string& path, const Needs& needs, const ReadOptions& options, Reporter* reporter)
    : state_(std::make_unique<State>(path, needs, options, reporter)) {
  const std::string* content = options.content_of(path);
  if (std::error_code absent; content || path == "-" || !std::filesystem::is_directory(path, absent)) {
    state_->source = open_by_format(state_->lines.emplace(path, options.encoding, content), state_->request);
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
  for (row = {}; state_->source(row); row = {}) {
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
  if (state_->skipped > 0) state_->request.reporter.warn(skipped_message());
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
