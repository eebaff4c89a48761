// The formats without columns: plain lines, fastText's labelled lines, and CoNLL.

#include <algorithm>
#include <optional>
#include <utility>

#include "device/base/error.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

/// Removes the first word from `line`, and returns it. Empty at the end.
std::string_view take_word(std::string_view& line) {
  const auto is_gap = [](char c) { return c == ' ' || c == '\t'; };
  const auto first = std::ranges::find_if_not(line, is_gap);
  const auto last = std::find_if(first, line.end(), is_gap);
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

/// `lines_seen` had arrived when the file was taken for plain text.
void check_for_header(Lines& lines, size_t lines_seen, const Request& request) {
  constexpr uint64_t kLastHeaderLine = 5;
  const std::string& line = *lines.peek();
  const uint64_t number = lines.number();
  if (number == 1 && is_text_column_name(line, request)) {
    request.reporter.warn(fmt::format("{}: '{}' is taken as a text; if it is a header, give --text-column 1",
                                      lines.place(), line));
  }
  // From a slow pipe, a title is answered before the header arrives.
  if (number > 1 && number >= lines_seen && number <= kLastHeaderLine && is_table_header(line, request)) {
    fail(ErrorCode::BadInput,
         "{} is a table's header, but what came above it was taken as plain text; give "
         "--text-column to read a table",
         lines.place());
  }
}

bool has_fasttext_label(std::string_view line) {
  const size_t at = line.find(kFastTextPrefix);
  if (at == std::string_view::npos) return false;
  return at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t' || (at == 1 && line[0] == '"');
}

/// Without the quotes that a CSV writer puts around a line that holds a comma.
std::string take_fasttext_line(Lines& lines) {
  const auto line_at = [&](size_t ahead) -> std::optional<std::string_view> {
    if (const std::string* line = lines.peek(ahead); line && (ahead == 0 || !has_fasttext_label(*line)))
      return *line;
    return std::nullopt;
  };
  std::optional<Record> record;
  if (lines.peek()->starts_with('"')) record = split_quoted(line_at, ',', true);
  if (!record || count_filled(record->fields) != 1) return lines.take();
  lines.drop(record->line_count);
  return std::move(record->fields[0]);
}

/// Refuses a label that something other than a plain space joins to its text.
void check_fasttext_label(std::string_view word) {
  if (word.find("\u00A0") != std::string_view::npos) {
    fail(ErrorCode::BadInput, "a label holds a no-break space; end it with a plain space");
  }
  const size_t at = word.find_first_of(",;|");
  if (at < word.size() - 1 && !word.substr(at + 1).starts_with(kFastTextPrefix)) {
    fail(ErrorCode::BadInput,
         "no space follows the label '{:.60}'; put one in place of the '{}', or name the file .csv",
         word.substr(0, at), word[at]);
  }
}

bool is_between_sentences(const std::string& line) {
  if (line.starts_with("-DOCSTART-")) return true;
  // "#" may also be a sentence's first word.
  const std::string_view tag = split_conll(line).tag;
  return line.starts_with("# ") && tag != "O" && tag.find('-') != 1;
}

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
           const Fields fields = fields_of(line, separator);
           const bool is_spaced = line.find(std::string{' ', separator}) != std::string_view::npos;
           return !is_spaced && count_filled(fields) > 1 && std::ranges::any_of(fields, is_label);
         });
}

bool starts_conll(std::string_view line) {
  const auto [word, tag, columns] = split_conll(line);
  return columns >= 2 && columns <= 4 && (tag == "O" || tag.starts_with("B-") || tag.starts_with("I-"));
}

Source open_plain_lines(Lines& lines, const Request& request) {
  return [&lines, &request, lines_seen = lines.sample(false).size()](Row& row) {
    if (!lines.peek()) return false;
    row.place = lines.place();
    check_for_header(lines, lines_seen, request);
    row.text = lines.take();
    if (request.needs.input == Input::Image) {
      row.image_path = locate_image(std::string(trim(std::exchange(row.text, ""))), request);
      row.is_missing = row.image_path.empty();
    }
    return true;
  };
}

Source open_fasttext(Lines& lines, const Request& request) {
  if (!has_fasttext_label(*lines.skip_blank())) lines.drop();  // a CSV writer puts a header above the lines
  return [&lines, &request](Row& row) {
    if (!lines.skip_blank()) return false;
    row.place = lines.place();
    const std::string line = take_fasttext_line(lines);
    std::string_view rest = line;
    for (std::string_view word; !(word = take_word(rest)).empty();) {
      if (word.starts_with(kFastTextPrefix)) {
        in_context(row.place, [&] { check_fasttext_label(word); });
        add_label(word, request, row);
      } else {
        row.text.append(row.text.empty() ? "" : " ").append(word);
      }
    }
    return true;
  };
}

/// A word first and its tag last on each line, and a blank line after each sentence.
Source open_conll(Lines& lines) {
  return [&lines, width = size_t{0}](Row& row) mutable {
    while (lines.skip_blank() && is_between_sentences(*lines.peek())) lines.drop();
    row.place = lines.place();
    for (; lines.peek() && !trim(*lines.peek()).empty(); lines.drop()) {
      const auto [word, tag, columns] = split_conll(*lines.peek());
      if (width == 0) width = columns;
      if (columns != width || width < 2) {
        fail(ErrorCode::BadInput, "{}: {} columns where CoNLL needs {}; put a word first and its tag last",
             lines.place(), columns, std::max<size_t>(width, 2));
      }
      row.words.emplace_back(word);
      row.tags.emplace_back(tag);
    }
    row.text = join(row.words, " ");
    return !row.words.empty();
  };
}

}  // namespace textlite::io
