#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/search/languages.h"
#include "device/tasks/session.h"

namespace textlite::search {

/// What a caller may choose for a new index.
struct IndexOptions {
  /// Each is the name of one of the model's prompts, or a text to put first. Absent, the model's own.
  std::optional<std::string> query_prompt;
  std::optional<std::string> document_prompt;
  /// For `language_named`.
  std::string language;
  /// The most tokens that the model reads at once, with the prompt and the title. 0 is the default.
  uint32_t passage_tokens = 0;
};

/// What all documents of an index share.
struct IndexSettings {
  /// For messages.
  std::string model_name;
  uint64_t model_fingerprint = 0;
  std::string query_prompt;
  std::string document_prompt;
  StemLanguage language = kAnyLanguage;
  uint32_t passage_tokens = 0;
  /// What the vectors of unrelated texts have in common. Only their difference from it is quantized: for some
  /// models that is a small part of the whole.
  std::vector<float> centre;
};

/// Throws unless the model embeds texts in a way that an index can compare.
void check_embedder(const Model& model);

/// It runs the model on a few texts. `file_name`, if known, makes later messages clearer.
IndexSettings settings_for(Session& session, const IndexOptions& options, std::string_view file_name = {});

/// Throws, naming both, unless this is the model that the index was made with.
void check_same_model(const IndexSettings& settings, const Model& model, std::string_view file_name = {});

/// The tokens that a passage has left beside the prompt and the special ones. Throws if they are too few.
size_t passage_room(const Model& model, const IndexSettings& settings);

}  // namespace textlite::search
