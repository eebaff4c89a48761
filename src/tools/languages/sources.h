#pragma once

#include <string>
#include <vector>

#include "tools/train/corpus.h"

// What a language identifier learns from, beside labelled sentences.

namespace textlite::languages {

struct WordList {
  int32_t label = 0;
  std::vector<std::string> words;
  /// The commonest word comes first. Otherwise the list is in alphabetical order.
  bool is_ranked = false;
};

/// Reads each `LANGUAGE.txt`, or `LANGUAGE-Script.txt`, and adds new languages to `labels`.
std::vector<WordList> read_word_lists(const std::string& folder, std::vector<std::string>& labels);

/// For each label: the logarithm of its weight over the highest. The file has rows of a language and a
/// weight.
std::vector<float> read_language_sizes(const std::string& path, const std::vector<std::string>& labels);

}  // namespace textlite::languages
