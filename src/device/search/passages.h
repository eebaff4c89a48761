#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/search/settings.h"

namespace textlite::search {

/// Cuts documents into passages that the model reads whole. It prefers to cut before a heading, then between
/// paragraphs, sentences, lines and words.
class PassageCutter {
 public:
  struct Cuts {
    /// Where each passage ends and the next begins. The last is the text's size.
    std::vector<uint32_t> ends;
    /// How much of the title goes before each passage.
    size_t title_bytes = 0;
  };

  /// The model must outlive it.
  PassageCutter(const Model& model, const IndexSettings& settings);

  Cuts cut(std::string_view title, std::string_view text) const;

 private:
  std::vector<uint32_t> token_starts(std::string_view text) const;

  const Tokenizer* tokenizer_;
  size_t room_;
};

/// What a model reads for a passage: the title first, unless the passage opens with it.
std::string with_title(std::string_view title, std::string_view passage);

}  // namespace textlite::search
