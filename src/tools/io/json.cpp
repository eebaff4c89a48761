// JSON Lines, JSON arrays and SQuAD.

#include <deque>
#include <nlohmann/json.hpp>
#include <sstream>

#include "device/base/error.h"
#include "tools/io/columns.h"

namespace textlite::io {
namespace {

using Json = nlohmann::json;

std::string scalar_text(Json& value) {
  if (value.is_structured()) fail(ErrorCode::BadInput, "a nested value stands where a text or label belongs");
  if (value.is_string()) return std::move(value.get_ref<std::string&>());
  return value.is_null() ? "" : value.dump();
}

/// Answers come as "a", ["a"], [{"text": "a"}] or {"text": ["a"]}.
Cell to_cell(Json& value) {
  const auto unwrap = [](Json& outer) -> Json& { return outer.contains("text") ? outer["text"] : outer; };
  if (!unwrap(value).is_array()) return {scalar_text(unwrap(value)), std::nullopt};
  std::vector<std::string> list;
  for (Json& item : unwrap(value)) list.push_back(scalar_text(unwrap(item)));
  return {"", std::move(list)};
}

class JsonSource : public Source {
 public:
  JsonSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {}

  bool next(Row& row) override {
    while (items_.empty()) {
      if (!read_value()) return false;
    }
    row.place = is_collection_ ? fmt::format("{}, item {}", lines_.name(), ++item_number_) : place_;
    in_context(row.place, [&] { fill(items_.front(), row); });
    items_.pop_front();
    return true;
  }

 private:
  bool read_value() {
    while (lines_.skip_blank() && trim(*lines_.peek()).starts_with("//")) lines_.drop();
    if (!lines_.peek()) return false;
    const bool spans_lines = place_.empty() && !Json::accept(*lines_.peek());
    place_ = lines_.place();
    in_context(spans_lines ? lines_.name() : place_, [&] {
      try {
        if (spans_lines) return read_document();
        add(Json::parse(*lines_.peek()));
        lines_.drop();
      } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        fail(ErrorCode::BadInput, "{:.200}; give valid JSON: one object a line, an array of them, or SQuAD",
             message.substr(message.find(' ') + 1));
      }
    });
    return true;
  }

  /// The rest of the file: one indented value, or several.
  void read_document() {
    is_collection_ = true;
    std::istringstream document(lines_.rest());
    while (!(document >> std::ws).eof()) {
      Json value;
      document >> value;
      add(std::move(value));
    }
  }

  void add(Json value) {
    const bool wraps_rows = value.is_object() && value.contains("data") && value["data"].is_array() &&
                            !value["data"].empty() && value["data"][0].is_object();
    if (!wraps_rows && !value.is_array()) return items_.push_back(std::move(value));
    is_collection_ = true;
    for (Json& item : wraps_rows ? value["data"] : value) {
      if (item.contains("paragraphs")) {
        add_squad_article(item);
      } else {
        items_.push_back(std::move(item));
      }
    }
  }

  void add_squad_article(Json& article) {
    for (Json& paragraph : article.at("paragraphs")) {
      const auto context = paragraph.at("context").get<std::string>();
      for (Json& question : paragraph.at("qas")) {
        question["context"] = context;
        items_.push_back(std::move(question));
      }
    }
  }

  void fill(Json& item, Row& row) {
    if (item.is_string())
      item = Json::object({{request_.needs.input == Input::Image ? "image" : "text", item}});
    if (!item.is_object()) fail(ErrorCode::BadInput, "expected an object, such as {{\"text\": \"…\"}}");
    if (keys_.empty()) {
      for (const auto& entry : item.items()) keys_.push_back(entry.key());
      columns_ = find_columns(keys_, request_);
    }
    std::vector<Cell> cells(keys_.size());
    const auto read = [&](int column, bool may_be_missing) {
      if (column == Columns::kAbsent) return;
      if (const auto found = item.find(keys_[column]); found != item.end()) {
        cells[column] = to_cell(*found);
      } else if (!may_be_missing) {
        fail(ErrorCode::BadInput, "the key '{}' is missing; give every row the same keys", keys_[column]);
      }
    };
    read(columns_.text, false);
    read(columns_.pair, false);
    read(columns_.label, true);
    for (const int column : columns_.choices) read(column, true);
    for (const auto& mark : columns_.marks) read(mark.first, true);
    fill_row(cells, columns_, request_, row);
  }

  Lines& lines_;
  const Request& request_;
  std::deque<Json> items_;
  std::string place_;
  bool is_collection_ = false;
  uint64_t item_number_ = 0;
  std::vector<std::string> keys_;
  Columns columns_;
};

}  // namespace

bool starts_json(const std::string& line) {
  std::string start;
  for (size_t i = 0; i < line.size() && start.size() < 3; ++i) start.append(trim({&line[i], 1}));
  return start == "{" || start == "[" || start == "[{" || start == "[{\"" || start.starts_with("{\"");
}

std::unique_ptr<Source> open_json(Lines& lines, const Request& request) {
  return std::make_unique<JsonSource>(lines, request);
}

}  // namespace textlite::io
