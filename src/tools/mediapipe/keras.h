#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/reporter.h"
#include "tools/mediapipe/task_metadata.h"

/// Vocabularies and labels as a Keras program saves them, in JSON.
namespace textlite::mediapipe {

/// Whether the text is a JSON list or object, or the file's name says that it should be.
bool is_json(std::string_view text, std::string_view path);

/// From a `word_index`, a `Tokenizer.to_json()` or a `get_vocabulary()`. Words past the embedding table's
/// `rows` become unknown, as they do for `num_words`.
RegexInput keras_input(std::string_view json, std::optional<int32_t> rows, Reporter& reporter);

/// From a list of names, an object of index to name or of name to index, or a config with `id2label`. Nothing
/// if the file's text is not JSON.
std::optional<std::vector<std::string>> labels_in_json(std::string_view text, std::string_view path);

/// The word with its first `capitals` letters in upper case, and the others in lower case.
std::string with_capitals(std::string_view word, size_t capitals);

}  // namespace textlite::mediapipe
