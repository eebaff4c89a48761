// The formats without columns: plain lines, fastText's labelled lines, and CoNLL.

#include <algorithm>
#include <optional>
#include <utility>

#include "device/base/error.h"
#include "tools/io/columns.h"
#include "tools/io/csv.h"
#include "tools/io/labels.h"

namespace textlite::io {
namespace {

constexpr std::string_view kDocumentStart = "-DOCSTART-";

/// Removes the first word from `line`, and returns it. Empty at the end.
std::string_view take_word(std::string_view& line) {
  const auto is_gap = [](char c) { return c == ' ' || c == '\t'; };
  const auto* first = std::ranges::find_if_not(line, is_gap);
  const auto* last = std::find_if(first, line.end(), is_gap);
  line = {last, line.end()};
  return {first, last};
}

struct ConllLine {
  std::string_view word;
  std::string_view tag;
  size_t columns = 0;
};

ConllLine split_conll(std::string_view line) {
  ConllLine parts;
  for (std::string_view field; !(field = take_word(line)).empty(); parts.tag = field) {
    if (parts.columns++ == 0) parts.word = field;
  }
  return parts;
}

class PlainSource : public Source {
 public:
  PlainSource(Lines& lines, const Request& request)
      : lines_(lines), request_(request), lines_seen_(lines.sample(false).size()) {}

  bool next(Row& row) override {
    const std::string* line = lines_.peek();
    if (!line) return false;
    row.place = lines_.place();
    check_for_header(*line);
    row.text = lines_.take();
    if (request_.needs.input == Input::Image) {
      row.image_path = locate_image(std::string(trim(std::exchange(row.text, ""))), request_);
      row.is_missing = row.image_path.empty();
    }
    return true;
  }

 private:
  void check_for_header(const std::string& line) const {
    constexpr uint64_t kLastHeaderLine = 5;
    if (lines_.number() == 1 && is_text_column_name(line, request_)) {
      request_.reporter.warn(fmt::format(
          "{}: '{}' is taken as a text; if it is a header, give --text-column 1", lines_.place(), line));
    }
    // From a slow pipe, a title is answered before the header arrives.
    if (lines_.number() > 1 && lines_.number() >= lines_seen_ && lines_.number() <= kLastHeaderLine &&
        is_table_header(line, request_)) {
      fail(ErrorCode::BadInput,
           "{} is a table's header, but what came above it was taken as plain text; give "
           "--text-column to read a table",
           lines_.place());
    }
  }

  Lines& lines_;
  const Request& request_;
  size_t lines_seen_;
};

bool has_fasttext_label(std::string_view line) {
  const size_t at = line.find(kFastTextPrefix);
  if (at == std::string_view::npos) return false;
  return at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t' || (at == 1 && line[0] == '"');
}

/// Where a table's separator, not a space, ends a label. Else npos.
size_t find_joining_separator(std::string_view word) {
  const size_t at = word.find_first_of(",;|");
  const bool joins_text = at < word.size() - 1 && !word.substr(at + 1).starts_with(kFastTextPrefix);
  return joins_text ? at : std::string_view::npos;
}

class FastTextSource : public Source {
 public:
  FastTextSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {
    // A CSV writer puts a header above the lines.
    if (!has_fasttext_label(*lines_.skip_blank())) lines_.drop();
  }

  bool next(Row& row) override {
    if (!lines_.skip_blank()) return false;
    row.place = lines_.place();
    const std::string line = take_line();
    std::string_view rest = line;
    for (std::string_view word; !(word = take_word(rest)).empty();) {
      if (word.starts_with(kFastTextPrefix)) {
        in_context(row.place, [&] { add_labels(word, row); });
      } else {
        row.text.append(row.text.empty() ? "" : " ").append(word);
      }
    }
    return true;
  }

 private:
  /// Without the quotes that a CSV writer puts around a line that holds a comma.
  std::string take_line() {
    const auto line_at = [&](size_t ahead) -> std::optional<std::string_view> {
      if (const std::string* line = lines_.peek(ahead); line && (ahead == 0 || !has_fasttext_label(*line)))
        return *line;
      return std::nullopt;
    };
    std::optional<Record> record;
    if (lines_.peek()->starts_with('"')) record = split_quoted(line_at, ',', true);
    if (!record || count_filled(record->fields) != 1) record = Record{{*lines_.peek()}};
    lines_.drop(record->line_count);
    return std::move(record->fields[0]);
  }

  void add_labels(std::string_view word, Row& row) const {
    if (word.find("\u00A0") != std::string_view::npos) {
      fail(ErrorCode::BadInput, "a label holds a no-break space; end it with a plain space");
    }
    if (const size_t at = find_joining_separator(word); at != std::string_view::npos) {
      fail(ErrorCode::BadInput,
           "no space follows the label '{:.60}'; put one in place of the '{}', or name the file .csv",
           word.substr(0, at), word[at]);
    }
    add_label(word, request_, row);
  }

  Lines& lines_;
  const Request& request_;
};

/// A word first and its tag last on each line, and a blank line after each sentence.
class ConllSource : public Source {
 public:
  explicit ConllSource(Lines& lines) : lines_(lines) {}

  bool next(Row& row) override {
    while (lines_.skip_blank() && is_between_sentences(*lines_.peek())) lines_.drop();
    row.place = lines_.place();
    for (; lines_.peek() && !trim(*lines_.peek()).empty(); lines_.drop()) {
      const auto [word, tag, columns] = split_conll(*lines_.peek());
      if (width_ == 0) width_ = columns;
      if (columns != width_ || width_ < 2) {
        fail(ErrorCode::BadInput, "{}: {} columns where CoNLL needs {}; put a word first and its tag last",
             lines_.place(), columns, std::max<size_t>(width_, 2));
      }
      row.words.emplace_back(word);
      row.tags.emplace_back(tag);
    }
    row.text = join(row.words, " ");
    return !row.words.empty();
  }

 private:
  static bool is_between_sentences(const std::string& line) {
    if (line.starts_with(kDocumentStart)) return true;
    // "#" may also be a sentence's first word.
    const std::string_view tag = split_conll(line).tag;
    return line.starts_with("# ") && tag != "O" && tag.find('-') != 1;
  }

  Lines& lines_;
  size_t width_ = 0;
};

}  // namespace

bool starts_fasttext(std::span<const std::string_view> lines, const Request& request) {
  const bool has_header = lines.size() > 1 && !has_fasttext_label(lines[0]);
  if (has_header && (lines[0].find_first_of(" \t,;|") != std::string_view::npos)) return false;
  const std::string_view line = lines[has_header ? 1 : 0];
  if (!has_fasttext_label(line)) return false;
  // In a table, the labels have a column to themselves.
  const auto is_label = [](const std::string& field) { return !split_fasttext_labels(field).empty(); };
  return extension_of(request.path) != ".csv" ||
         std::ranges::none_of(std::string_view(",;"), [&](char separator) {
           const std::vector<Fields> records = split_sample({&line, 1}, separator);
           const bool is_spaced = line.find(std::string{' ', separator}) != std::string_view::npos;
           return !is_spaced && count_filled(records.at(0)) > 1 && std::ranges::any_of(records[0], is_label);
         });
}

bool starts_conll(std::string_view line) {
  const auto [word, tag, columns] = split_conll(line);
  return columns >= 2 && columns <= 4 && (tag == "O" || tag.starts_with("B-") || tag.starts_with("I-"));
}

std::unique_ptr<Source> open_plain_lines(Lines& lines, const Request& request) {
  return std::make_unique<PlainSource>(lines, request);
}

std::unique_ptr<Source> open_fasttext(Lines& lines, const Request& request) {
  return std::make_unique<FastTextSource>(lines, request);
}

std::unique_ptr<Source> open_conll(Lines& lines) { return std::make_unique<ConllSource>(lines); }

}  // namespace textlite::io
