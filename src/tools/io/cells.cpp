// From the cells of a table's row, or of a JSON object, to a Row.

#include <algorithm>
#include <charconv>

#include "device/base/columns.h"
#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

using Items = std::vector<std::string>;

/// Takes \xHH, \uHHHH or \UHHHHHHHH from the start of `text`.
std::optional<char32_t> take_code(std::string_view& text) {
  const size_t digits = text.starts_with("\\x")   ? 2
                        : text.starts_with("\\u") ? 4
                        : text.starts_with("\\U") ? 8
                                                  : 0;
  if (digits == 0 || text.size() < 2 + digits) return std::nullopt;
  uint32_t code = 0;
  const char* end = text.data() + 2 + digits;
  if (std::from_chars(text.data() + 2, end, code, 16).ptr != end || code > 0x10FFFF) return std::nullopt;
  text.remove_prefix(2 + digits);
  return code;
}

/// Undoes the escapes that JSON and Python write. A backslash that starts none stays.
std::string unescaped(std::string_view text) {
  constexpr std::string_view kWritten = "\\'\"/bfnrt";
  constexpr std::string_view kMeant = "\\'\"/\b\f\n\r\t";
  std::string result;
  while (!text.empty()) {
    if (std::optional<char32_t> code = take_code(text)) {
      std::string_view rest = text;
      if (const char32_t low = take_code(rest).value_or(0); *code >> 10 == 0x36 && low >> 10 == 0x37) {
        code = 0x10000 + ((*code & 0x3FF) << 10 | (low & 0x3FF));  // a surrogate pair
        text = rest;
      }
      utf8::append(result, *code >> 11 == 0x1B ? utf8::kReplacement : *code);
      continue;
    }
    const size_t escape =
        text[0] == '\\' && text.size() > 1 ? kWritten.find(text[1]) : std::string_view::npos;
    result += escape == std::string_view::npos ? text[0] : kMeant[escape];
    text.remove_prefix(escape == std::string_view::npos ? 1 : 2);
  }
  return result;
}

/// Takes quoted strings from the start of `text`, up to anything else.
Items take_strings(std::string_view& text) {
  Items items;
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(", \n"), text.size()));
    if (!text.starts_with('\'') && !text.starts_with('"')) return items;
    size_t end = 1;
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    if (end >= text.size()) return items;
    items.push_back(unescaped(text.substr(1, end - 1)));
    text.remove_prefix(end + 1);
  }
}

/// Reads a list as JSON, Python or NumPy prints it: ["a", "b"], ('a', 'b'), [1 0 1]. A question's answers
/// may be in a dict, as {'text': ['a'], 'answer_start': [0]}.
std::optional<Items> parse_list(std::string_view text) {
  const size_t bracket = text.find('[');
  if ((text.starts_with("{'text':") || text.starts_with("{\"text\":")) && bracket != std::string_view::npos) {
    text.remove_prefix(bracket + 1);
    return take_strings(text);
  }
  const std::string ends = text.size() < 2 ? "" : std::string{text.front(), text.back()};
  if (ends != "[]" && ends != "()" && ends != "{}") return std::nullopt;
  text = text.substr(1, text.size() - 2);
  if (text.find_first_of("'\"") != std::string_view::npos) {
    Items items = take_strings(text);
    return text.empty() ? std::optional(std::move(items)) : std::nullopt;
  }
  if (ends != "[]") return std::nullopt;
  if (text.find_first_not_of("0123456789.- \n") != std::string_view::npos) return split(text, ",");
  return split(clean_label(text), " ");
}

/// The cell's list, if it is one or spells one.
std::optional<Items> list_in(const Cell& cell) {
  if (cell.kind == Cell::Kind::Nested) {
    fail(ErrorCode::BadInput, "a nested value stands where a text or label belongs");
  }
  return cell.kind == Cell::Kind::List ? cell.list : parse_list(trim(cell.text));
}

Items items_of(const Cell& cell, std::string_view separator) {
  std::optional<Items> list = list_in(cell);
  return list ? std::move(*list) : split(cell.text, separator);
}

std::string text_of(Cell& cell) {
  if (cell.kind != Cell::Kind::List && cell.kind != Cell::Kind::Nested) return std::move(cell.text);
  fail(ErrorCode::BadInput,
       "a list or a nested value stands where one text belongs; check --text-column, or save a DataFrame "
       "with to_json(orient=\"records\")");
}

void join_texts(Cells& cells, const Columns& columns, const Needs& needs, Row& row) {
  const bool keeps_apart = needs.defines_labels || needs.text_columns.size() > 1;
  const auto append = [&](int column) {
    row.is_missing &= cells[column].kind == Cell::Kind::Missing;
    std::string text = text_of(cells[column]);
    std::ranges::replace(text, kColumnSeparator, ' ');
    row.text += text;
  };
  for (const int column : columns.leading_texts) {
    append(column);
    row.text += keeps_apart ? kColumnSeparator : ' ';
  }
  append(columns.text);
}

/// Nothing, for what is neither yes nor no.
std::optional<bool> parse_mark(const std::string& text) {
  if (const auto number = parse_number(text); number == 0.0 || number == 1.0) return number == 1.0;
  const std::string word = utf8::fold_case(trim(text));
  if (word == "true" || word == "yes" || word == "x") return true;
  if (word.empty() || word == "false" || word == "no") return false;
  return std::nullopt;
}

bool is_multi_hot(const Items& items) {
  return std::ranges::all_of(items, [](const std::string& item) {
    return parse_mark(item) && (parse_number(item) || item.size() >= 4);  // "no" and "x" may be labels
  });
}

void fill_words(Cell& cell, Row& row) {
  if (cell.kind != Cell::Kind::List && row.tags.empty()) {
    // A table's list of words is text like any other, unless its strings are quoted.
    const std::optional<Items> list = list_in(cell);
    if (!list || !(cell.text.starts_with("['") || cell.text.starts_with("[\""))) {
      row.text = text_of(cell);
      return;
    }
  }
  row.words = items_of(cell, " ");
  row.text = join(row.words, " ");
  if (!row.tags.empty() && row.tags.size() != row.words.size()) {
    fail(ErrorCode::BadInput, "{} words but {} tags; give each word one tag", row.words.size(),
         row.tags.size());
  }
}

void fill_labels(const Cell& cell, const Columns& columns, const Request& request, Row& row) {
  const std::optional<Items> list = list_in(cell);
  row.is_labelled = list.has_value();
  if (request.needs.input == Input::Words) {
    row.tags = list ? *list : split(cell.text, " ");
  } else if (request.needs.input == Input::Question) {
    row.answers = list ? *list : split(cell.text, "");
  } else if (request.needs.input == Input::Query) {
    row.labels = list ? *list : split(cell.text, request.options.label_separator);
  } else if (!list || columns.multi_hot_length == 0) {
    for (const std::string& label : list ? *list : split(cell.text, request.options.label_separator)) {
      add_label(label, request, row);
    }
  } else if (list->size() == columns.multi_hot_length && is_multi_hot(*list)) {
    for (size_t index = 0; index < list->size(); ++index) {
      if (parse_mark((*list)[index]) == true) row.labels.push_back(std::to_string(index));
    }
  } else {
    fail(ErrorCode::BadInput,
         "the labels above are lists of {} zeros and ones, but these are not; write all alike",
         columns.multi_hot_length);
  }
}

}  // namespace

size_t multi_hot_length(std::span<const Cells> rows, int column) {
  size_t length = 0;
  for (const Cells& cells : rows) {
    if (column >= std::ssize(cells) || cells[column].kind == Cell::Kind::Nested) continue;
    const std::optional<Items> list = list_in(cells[column]);
    if (!list) continue;
    if (list->size() < 2 || (length > 0 && list->size() != length) || !is_multi_hot(*list)) return 0;
    length = list->size();
  }
  return length;
}

void add_label(std::string_view written, const Request& request, Row& row) {
  const Needs& needs = request.needs;
  std::string label = clean_label(written);
  if (const Items prefixed = split_fasttext_labels(label); !prefixed.empty()) {
    row.labels.insert(row.labels.end(), prefixed.begin(), prefixed.end());
    return;
  }
  if (label.starts_with(kFastTextPrefix)) label.erase(0, kFastTextPrefix.size());
  if (needs.input != Input::Choices && is_missing_value(label)) {
    const auto is_same = [&](const std::string& known) { return label_key(known) == label_key(label); };
    const bool may_be_a_code = needs.defines_labels && (label == "NA" || label == "nan");
    if (!may_be_a_code && std::ranges::none_of(needs.known_labels, is_same)) return;
  }
  if (!label.empty()) row.labels.push_back(std::move(label));
}

void fill_row(Cells& cells, const Columns& columns, const Request& request, Row& row) {
  if (columns.id >= 0) {
    Cell id = cells[columns.id];  // it may be the text's column too
    row.has_numeric_id = id.kind == Cell::Kind::Number;
    row.id = text_of(id);
  }
  if (columns.title >= 0) row.title = text_of(cells[columns.title]);
  if (columns.label >= 0) fill_labels(cells[columns.label], columns, request, row);
  for (const auto& [column, label] : columns.marks) {
    const std::optional<bool> is_marked = parse_mark(cells[column].text);
    if (!is_marked) {
      fail(ErrorCode::BadInput, "column '{}' holds '{:.40}'; mark a label with 1 or 0", label,
           cells[column].text);
    }
    if (*is_marked) row.labels.push_back(clean_label(label));
    row.is_labelled = true;
  }
  for (const int column : columns.choices) {
    for (std::string& choice : items_of(cells[column], "")) row.choices.push_back(std::move(choice));
  }
  if (columns.pair >= 0) row.pair = text_of(cells[columns.pair]);
  Cell& text = cells[columns.text];
  row.is_missing = text.kind == Cell::Kind::Missing;
  if (request.needs.input == Input::Words) {
    fill_words(text, row);
  } else if (request.needs.input == Input::Image) {
    row.image_path = locate_image(text_of(text), request);
  } else if (!columns.leading_texts.empty()) {
    join_texts(cells, columns, request.needs, row);
  } else {
    row.text = text_of(text);
  }
}

}  // namespace textlite::io
