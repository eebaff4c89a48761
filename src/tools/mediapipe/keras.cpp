#include "tools/mediapipe/keras.h"

#include <utf8proc.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/text.h"

namespace textlite::mediapipe {
namespace {

using Json = nlohmann::json;
using NumberedNames = std::vector<std::pair<int32_t, std::string>>;

/// What Keras's Tokenizer splits at, beside the space.
constexpr const char* kKerasFilters = "!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n";

Json parse_json(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail(ErrorCode::BadInput, "it is not whole JSON ({:.200}); save it again with json.dump", error.what());
  }
}

/// In order of number, from a list, or from an object with the numbers on either side.
NumberedNames numbered_names(const Json& json) {
  NumberedNames names;
  for (const auto& [key, value] : json.items()) {
    const bool is_name = value.is_string() || (json.is_array() && value.is_primitive());
    const std::string text = value.is_string()      ? value.get<std::string>()
                             : value.is_primitive() ? value.dump()
                                                    : "";
    const std::optional<int32_t> number = io::index_in(is_name ? key : text);
    if (!number) {
      fail(ErrorCode::BadInput,
           R"(the entry "{:.60}" does not pair a name with an index; give ["a", "b"] or {{"a": 0, "b": 1}})",
           key);
    }
    names.emplace_back(*number, is_name ? text : key);
  }
  std::ranges::sort(names);
  return names;
}

std::string pattern_of_delimiters(std::string_view characters) {
  std::string pattern = "[";
  for (size_t position = 0; position < characters.size();) {
    pattern += fmt::format("\\x{{{:X}}}", static_cast<uint32_t>(utf8::next(characters, position)));
  }
  return pattern + "]+";
}

/// MediaPipe's name for a special token; any other word as it is.
std::string with_special_name(int32_t id, const std::string& word, const std::string& oov_token) {
  const std::string name = utf8::fold_case(word);
  if (id == 0 && (name.empty() || name == "<pad>" || name == "[pad]")) return "<PAD>";
  if (name == "<start>") return "<START>";
  const bool is_bracketed = name.starts_with('<') || name.starts_with('[');
  const bool says_unknown = name.find("unk") != std::string::npos || name.find("oov") != std::string::npos;
  const bool is_unknown = oov_token.empty() ? says_unknown && (is_bracketed || id == 1) : word == oov_token;
  return is_unknown ? "<UNKNOWN>" : word;
}

/// MediaPipe's regex tokenizer keeps letter case, so a word of a lowered index is listed in three spellings.
std::string vocabulary_lines(const NumberedNames& words, bool is_lowered) {
  std::string text;
  std::set<std::string> taken;
  for (const size_t capitals : {size_t{0}, size_t{1}, SIZE_MAX}) {
    for (const auto& [id, word] : words) {
      const std::string spelling =
          capitals == 0 || word.starts_with('<') ? word : with_capitals(word, capitals);
      const bool fits = !word.empty() && word.find_first_of(" \r\n") == std::string::npos;
      if (fits && taken.insert(spelling).second) text += fmt::format("{} {}\n", spelling, id);
    }
    if (!is_lowered) break;
  }
  return text;
}

}  // namespace

bool is_json(std::string_view text, std::string_view path) {
  const size_t start = text.find_first_not_of(" \t\n");
  return start != std::string_view::npos && (text[start] == '[' || text[start] == '{') &&
         (utf8::fold_case(path).ends_with(".json") || Json::accept(text));
}

RegexInput keras_input(std::string_view json, std::optional<int32_t> rows, Reporter& reporter) {
  const Json saved = parse_json(json);
  const Json none;
  const Json& config = saved.contains("config") ? saved["config"] : none;
  const auto setting = [&](const char* key) -> const Json& {
    return config.contains(key) ? config[key] : none;
  };
  const auto text_of = [&](const char* key, const char* usual) {
    return setting(key).is_string() ? setting(key).get<std::string>() : usual;
  };
  if (setting("char_level") == true) {
    fail(ErrorCode::Unsupported, "it is a tokenizer of characters, and MediaPipe's reads words");
  }
  NumberedNames words =
      config.is_object() ? numbered_names(parse_json(text_of("word_index", ""))) : numbered_names(saved);
  if (setting("num_words").is_number_integer()) rows = setting("num_words").get<int32_t>();
  if (const size_t past =
          std::erase_if(words, [&](const auto& word) { return rows && word.first >= *rows; })) {
    reporter.note(
        fmt::format("The model has {} ids, so the {} words after them are unknown to it.", *rows, past));
  }
  if (words.empty()) fail(ErrorCode::BadInput, "it holds no words; save the tokenizer after fitting it");

  const std::string oov_token = text_of("oov_token", "");
  bool is_lowered = setting("lower") != false;
  for (auto& [id, word] : words) {
    word = with_special_name(id, word, oov_token);
    is_lowered = is_lowered && (word.starts_with('<') || word == with_capitals(word, 0));
  }
  const auto has = [&](std::string_view name) {
    return std::ranges::find(words, name, &NumberedNames::value_type::second) != words.end();
  };
  if (!has("<PAD>")) words.insert(words.begin(), {0, "<PAD>"});
  if (!has("<UNKNOWN>")) {
    reporter.warn(
        "the word index has no token such as <OOV>; Keras drops unknown words, and here they become padding");
    words.emplace_back(0, "<UNKNOWN>");
  }
  return {pattern_of_delimiters(text_of("filters", kKerasFilters) + text_of("split", " ")),
          {"vocab.txt", Bytes::copy(vocabulary_lines(words, is_lowered))}};
}

std::optional<std::vector<std::string>> labels_in_json(std::string_view text, std::string_view path) {
  if (!is_json(text, path)) return std::nullopt;
  return in_context(path, [&] {
    const Json saved = parse_json(text);
    std::vector<std::string> labels;
    for (auto& [index, name] : numbered_names(saved.contains("id2label") ? saved["id2label"] : saved)) {
      if (index != std::ssize(labels)) {
        fail(ErrorCode::BadInput,
             "'{:.60}' has the index {} where {} is due; number the labels 0, 1, 2 and so on", name, index,
             labels.size());
      }
      labels.push_back(std::move(name));
    }
    return labels;
  });
}

std::string with_capitals(std::string_view word, size_t capitals) {
  std::string result;
  for (size_t position = 0, index = 0; position < word.size(); ++index) {
    const auto character = static_cast<utf8proc_int32_t>(utf8::next(word, position));
    utf8::append(result, index < capitals ? utf8proc_toupper(character) : utf8proc_tolower(character));
  }
  return result;
}

}  // namespace textlite::mediapipe
