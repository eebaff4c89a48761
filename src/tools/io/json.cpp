// JSON Lines, JSON arrays, SQuAD, and tables as {"columns": […], "data": [[…], …]}.

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <utility>

#include "device/base/error.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"
#include "tools/io/spans.h"

namespace textlite::io {
namespace {

using Json = nlohmann::json;

constexpr size_t kSampleItems = 100;
constexpr size_t kSampleCells = 200'000;

std::string scalar_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

/// Answers come as "a", ["a"], [{"text": "a"}] or {"text": ["a"]}.
Cell to_cell(const Json& outer) {
  const auto unwrap = [](const Json& value) -> const Json& {
    return value.contains("text") ? value["text"] : value;
  };
  const Json& value = unwrap(outer);
  if (value.is_null()) return {};
  if (value.is_object()) return {Cell::Kind::Nested};
  if (!value.is_array())
    return {value.is_number() ? Cell::Kind::Number : Cell::Kind::Text, scalar_text(value)};
  Cell cell{Cell::Kind::List};
  for (const Json& item : value) {
    if (unwrap(item).is_structured()) return {Cell::Kind::Nested};
    cell.list.push_back(scalar_text(unwrap(item)));
  }
  return cell;
}

/// The item's list of spans, as Prodigy, spaCy, doccano and `run --json` write it. Null if it has
/// none, or has a tag for each word already.
const Json* find_spans(const Json& item) {
  if (!item.contains("text") || !item["text"].is_string()) return nullptr;
  for (const char* key : {"ner_tags", "tags"}) {
    if (item.contains(key) && item.contains("tokens") && !item[key].empty()) return nullptr;
  }
  for (const char* key : {"spans", "entities", "ents", "label", "labels"}) {
    if (item.contains(key) && item[key].is_array() && (item[key].empty() || item[key][0].is_structured()))
      return &item[key];
  }
  return nullptr;
}

LabelledSpan to_span(const Json& value) {
  const auto part = [&](size_t index, std::initializer_list<const char*> keys) {
    if (value.is_array()) return index < value.size() ? value[index] : Json();
    const auto* key = std::ranges::find_if(keys, [&](const char* each) { return value.contains(each); });
    return key == keys.end() ? Json() : value[*key];
  };
  const Json start = part(0, {"start", "start_offset"});
  const Json end = part(1, {"end", "end_offset"});
  const Json label = part(2, {"label", "type"});
  if (!start.is_number_integer() || !end.is_number_integer() || !label.is_string() ||
      clean_label(label.get<std::string>()).empty()) {
    fail(ErrorCode::BadInput, R"(a span is {{"start": 0, "end": 3, "label": "PER"}}, or [0, 3, "PER"])");
  }
  return {start.get<int64_t>(), end.get<int64_t>(), clean_label(label.get<std::string>())};
}

/// `rest` starts at the character that the parser stopped at.
std::string why_not_json(std::string_view rest) {
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
    return "NaN and Infinity are not JSON; write null for a missing value, as pandas' to_json does";
  }
  if (rest.starts_with('\'') || rest.starts_with("None") || rest.starts_with("True") ||
      rest.starts_with("False")) {
    return "this is Python's notation, not JSON; write the rows with json.dumps";
  }
  rest = rest.substr(0, rest.find('\n'));
  return fmt::format("the JSON {}; give one object a line, an array of them, or SQuAD",
                     rest.empty() ? "ends too early" : fmt::format("is not valid at `{:.30}`", rest));
}

class JsonSource {
 public:
  JsonSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {}

  bool operator()(Row& row) {
    while (items_.empty()) {
      if (!read_value()) return false;
    }
    if (cells_.empty()) find_keys();
    if (items_.empty()) return (*this)(row);
    row.place = items_.front().place;
    in_context(row.place, [&] { fill(items_.front().value, row); });
    items_.pop_front();
    return true;
  }

 private:
  struct Item {
    Json value;
    std::string place;
  };

  bool read_value() {
    const auto is_remark = [](std::string_view line) {
      return line.starts_with("//") || line.starts_with("```");
    };
    while (lines_.skip_blank() && is_remark(trim(*lines_.peek()))) lines_.drop();
    if (!lines_.peek()) return false;
    // If the first value does not end on its line, the rest of the file is one indented value, or several.
    const bool spans_lines = !std::exchange(has_started_, true) && !Json::accept(*lines_.peek());
    const std::string place = lines_.place();
    const uint64_t first_line = lines_.number();
    const std::string rest = spans_lines ? lines_.rest() : "";
    const std::string& text = spans_lines ? rest : *lines_.peek();
    size_t start = 0;
    try {
      if (!spans_lines) {
        add(Json::parse(text), place);
        lines_.drop();
        return true;
      }
      for (std::istringstream document(text); !(document >> std::ws).eof() && document.peek() != '`';) {
        start = static_cast<size_t>(document.tellg());
        Json value;
        document >> value;
        add(std::move(value), "");
      }
    } catch (const Json::parse_error& error) {
      const size_t at = std::min(start + error.byte - 1, text.size());
      fail(ErrorCode::BadInput, "{}, line {}: {}", lines_.name(),
           first_line + std::count(text.begin(), text.begin() + static_cast<ptrdiff_t>(at), '\n'),
           why_not_json(std::string_view(text).substr(at)));
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      fail(ErrorCode::BadInput, "{}: {:.200}; give one object a line, an array of them, or SQuAD", place,
           message.substr(message.find(' ') + 1));
    }
    return true;
  }

  /// Without a `place`, a row goes by its number.
  void add_item(Json value, const std::string& place = "") {
    if (value.is_string() || value.is_null()) {
      Json object;
      object[request_.needs.input == Input::Image      ? "image"
             : request_.needs.input == Input::Question ? "question"
                                                       : "text"] = std::move(value);
      value = std::move(object);
    }
    // So that the columns are found as for words and tags. `fill` reads the spans.
    if (reads_spans(value)) {
      value.erase("tags");
      value["tokens"] = value["ner_tags"] = Json::array();
    }
    ++item_count_;
    items_.push_back(
        {std::move(value), place.empty() ? fmt::format("{}, item {}", lines_.name(), item_count_) : place});
  }

  void add(Json value, const std::string& place) {
    const bool has_data = value.contains("data") && value["data"].is_array();
    if (has_data && value.contains("columns") && value["columns"].is_array()) {
      const std::vector<std::string> names = to_cell(value["columns"]).list;
      if (item_count_ == 0) keys_ = names;
      if (names != keys_)
        fail(ErrorCode::BadInput, "{}: its tables differ in their columns; give one", lines_.name());
    } else if (value.is_array() ? !value.empty() && !value[0].is_structured() && has_more_lines(place)
                                : !has_data || value["data"].empty() || !value["data"][0].is_object()) {
      return add_item(std::move(value), place);
    }
    for (Json& item : has_data ? value["data"] : value) {
      if (item.contains("paragraphs")) {
        add_squad_article(item);
      } else {
        add_item(std::move(item));
      }
    }
  }

  /// Alone, ["a", "b"] is a list of texts. As one line of several, it is a row.
  bool has_more_lines(const std::string& place) {
    return !place.empty() && (item_count_ > 0 || (lines_.peek(1) && !trim(*lines_.peek(1)).empty()));
  }

  void add_squad_article(Json& article) {
    for (Json& paragraph : article.at("paragraphs")) {
      const auto context = paragraph.at("context").get<std::string>();
      for (Json& question : paragraph.at("qas")) {
        question["context"] = context;
        add_item(std::move(question));
      }
    }
  }

  /// The first items, as far as they have arrived and are sound. A bad line is met again in its turn.
  size_t read_sample() {
    try {
      while (items_.size() < kSampleItems && (request_.needs_labels() || !lines_.would_wait()) &&
             read_value()) {
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The items before it come first.
    }
    return std::min(items_.size(), kSampleItems);
  }

  /// Objects go by their keys, in alphabetical order. Arrays are the rows of a table.
  void find_keys() {
    const size_t count = read_sample();
    const std::string place = items_.front().place;
    std::set<std::string> keys;
    size_t width = keys_.size();
    for (size_t index = 0; index < count; ++index) {
      const Json& item = items_[index].value;
      if (item.is_array()) width = std::max(width, item.size());
      if (!item.is_object()) continue;
      for (const auto& entry : item.items()) keys.insert(entry.key());
    }
    if (width == 0) {
      keys_.assign(keys.begin(), keys.end());
      width = keys_.size();
    }
    in_context(place, [&] {
      if (width == 0) fail_as_no_row();
      std::vector<Cells> rows;
      for (size_t index = 0; index < count && index * width < kSampleCells; ++index) {
        Cells& cells = rows.emplace_back(width);
        for (size_t column = 0; column < width; ++column) {
          if (const Json* value = find(items_[index].value, column)) cells[column] = to_cell(*value);
        }
      }
      const std::vector<std::string> first =
          items_[0].value.is_array() ? to_cell(items_[0].value).list : keys_;
      if (keys_.empty() && !request_.options.no_header && names_text_and_label(first, request_)) {
        keys_ = first;
        rows.erase(rows.begin());
        items_.pop_front();
      }
      columns_ = find_columns(keys_, width, rows, request_);
    });
    cells_.resize(width);
    keys_.resize(width);
  }

  const Json* find(const Json& item, size_t column) const {
    if (item.is_array()) return column < item.size() ? &item[column] : nullptr;
    const auto found = column < keys_.size() ? item.find(keys_[column]) : item.end();
    return found == item.end() ? nullptr : &*found;
  }

  void fill(const Json& item, Row& row) {
    if (!item.is_structured()) fail_as_no_row();
    for (const int column : columns_.used()) {
      const Json* value = find(item, column);
      if (!value && (column == columns_.text || column == columns_.pair || column == columns_.id ||
                     std::ranges::count(columns_.leading_texts, column) > 0)) {
        fail(ErrorCode::BadInput, "the key '{}' is missing; give every row the same keys",
             keys_[column].empty() ? std::to_string(column + 1) : keys_[column]);
      }
      cells_[column] = value ? to_cell(*value) : Cell();
    }
    fill_row(cells_, columns_, request_, row);
    if (!reads_spans(item)) return;
    row.text = item["text"].get<std::string>();
    TaggedWords tagged = tag_words(row.text, transformed(*find_spans(item), to_span));
    row.words = std::move(tagged.words);
    row.tags = std::move(tagged.tags);
    row.is_labelled = true;
  }

  bool reads_spans(const Json& item) const {
    return request_.needs.input == Input::Words && request_.needs.labels != Need::No &&
           find_spans(item) != nullptr;
  }

  [[noreturn]] static void fail_as_no_row() {
    fail(ErrorCode::BadInput, "expected an object, such as {{\"text\": \"…\"}}");
  }

  Lines& lines_;
  const Request& request_;
  std::deque<Item> items_;
  uint64_t item_count_ = 0;
  bool has_started_ = false;
  std::vector<std::string> keys_;
  Columns columns_;
  Cells cells_;
};

}  // namespace

bool starts_json(std::string_view line) {
  std::string start;
  for (size_t i = 0; i < line.size() && start.size() < 3; ++i) start.append(trim(line.substr(i, 1)));
  return start == "{" || start == "[" || start == "[{" || start == "[{\"" || start.starts_with("{\"");
}

Source open_json(Lines& lines, const Request& request) { return JsonSource(lines, request); }

}  // namespace textlite::io
