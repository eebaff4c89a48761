// From the cells of a table's row, or of a JSON object, to a Row.

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/columns.h"

namespace textlite::io {
namespace {

/// Reads a list of strings as JSON or Python prints it: ['a', "b"].
std::optional<std::vector<std::string>> parse_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  text = text.substr(1, text.size() - 2);
  if (text.find_first_of("'\"") == std::string_view::npos) return split(text, ",");
  std::vector<std::string> items;
  for (size_t at = 0; (at = text.find_first_not_of(", ", at)) != std::string_view::npos; ++at) {
    const char quote = text[at++];
    if (quote != '\'' && quote != '"') return std::nullopt;
    std::string& item = items.emplace_back();
    for (; at < text.size() && text[at] != quote; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      item += text[at];
    }
    if (at == text.size()) return std::nullopt;
  }
  return items;
}

std::vector<std::string> items_of(Cell& cell, std::string_view separator) {
  if (!cell.list) cell.list = parse_list(trim(cell.text));
  return cell.list ? std::move(*cell.list) : split(cell.text, separator);
}

bool is_marked(const std::string& cell, const std::string& label) {
  if (const auto number = parse_number(cell); number == 0.0 || number == 1.0) return number == 1.0;
  const std::string word = utf8::fold_case(trim(cell));
  if (word == "true" || word == "yes" || word == "x") return true;
  if (word.empty() || word == "false" || word == "no") return false;
  fail(ErrorCode::BadInput, "column '{}' holds '{:.40}'; mark a label with 1 or 0", label, cell);
}

void fill_words(Cell& cell, bool is_tagged, Row& row) {
  if (!cell.list && !is_tagged) {
    row.text = std::move(cell.text);
    return;
  }
  row.words = items_of(cell, " ");
  row.text = join(row.words, " ");
  if (!row.tags.empty() && row.tags.size() != row.words.size()) {
    fail(ErrorCode::BadInput, "{} words but {} tags; give each word one tag", row.words.size(),
         row.tags.size());
  }
}

void fill_labels(Cell& cell, const Request& request, Row& row) {
  if (request.needs.input == Input::Words) {
    row.tags = items_of(cell, " ");
  } else if (request.needs.input == Input::Question) {
    row.answers = items_of(cell, "");
  } else {
    for (const std::string& label : items_of(cell, request.options.label_separator)) {
      if (!trim(label).empty()) row.labels.emplace_back(trim(label));
    }
  }
}

std::string text_of(Cell& cell) {
  if (cell.list) fail(ErrorCode::BadInput, "a list stands where one text belongs; check --text-column");
  return std::move(cell.text);
}

}  // namespace

void fill_row(std::vector<Cell>& cells, const Columns& columns, const Request& request, Row& row) {
  if (columns.label >= 0) fill_labels(cells[columns.label], request, row);
  for (const auto& [column, label] : columns.marks) {
    if (is_marked(cells[column].text, label)) row.labels.push_back(label);
  }
  row.is_labelled = !columns.marks.empty() || (columns.label >= 0 && cells[columns.label].list.has_value());
  for (const int column : columns.choices) {
    for (std::string& choice : items_of(cells[column], "")) row.choices.push_back(std::move(choice));
  }
  if (columns.pair >= 0) row.pair = text_of(cells[columns.pair]);
  if (request.needs.input == Input::Words) {
    fill_words(cells[columns.text], !row.tags.empty(), row);
  } else if (request.needs.input == Input::Image) {
    row.image_path = locate_image(text_of(cells[columns.text]), request);
  } else {
    row.text = text_of(cells[columns.text]);
  }
}

}  // namespace textlite::io
