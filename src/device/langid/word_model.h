#pragma once

#include <span>
#include <vector>

#include "device/langid/word_tables.h"
#include "device/langid/words.h"
#include "device/ngrams/codebook.h"

namespace textlite::langid {

/// The words of a text, summed.
struct WordTally {
  /// For each class: the log evidence of the words in its own script, and of all words.
  std::vector<float> own;
  std::vector<float> total;
  /// For each script: its words, where a long run without spaces counts as several.
  std::vector<float> words;
  bool has_stretched_word = false;
};

/// Computes what a language identifier's graph does, straight from its tables: far quicker, at any length,
/// and word by word. One caller at a time.
class WordModel {
 public:
  explicit WordModel(WordTables tables);

  const WordTables& tables() const { return tables_; }
  size_t classes() const { return evidence_.size(); }
  std::span<const float> priors() const { return tables_.priors.data.as<float>(); }
  std::span<const int32_t> class_labels() const { return tables_.class_labels.data.as<int32_t>(); }

  /// The probabilities of the script's classes for a word, given as codes. Valid until the next call.
  std::span<const float> classify(std::span<const uint16_t> codes, int32_t script, bool is_alone);
  /// Writes one word's log evidence for every class. Classes of other scripts get `foreign_cost` less.
  void weigh(const TextWords& words, const Word& word, float foreign_cost, std::span<float> logs);

  void add_up(const TextWords& words, std::span<const Word> part, WordTally& tally);
  /// Writes each label's score. They add up to less than 1 where the text is unlike any language.
  void score(const WordTally& tally, std::span<const float> priors, std::span<float> scores);

 private:
  struct Reading {
    int32_t script;
    float words;
  };

  /// Sets `evidence_` for the classes of the word's script.
  Reading read(std::u32string_view letters, bool is_stretched, bool is_alone);
  int32_t commonest_script() const;

  WordTables tables_;
  LetterCodes letters_;
  ngrams::CodebookTable rows_;
  /// Of each script, and then the number of classes.
  std::vector<int32_t> first_classes_;

  std::vector<uint16_t> codes_;
  HashedWord hashed_;
  std::vector<float> sum_;
  std::vector<float> probabilities_;
  std::vector<float> evidence_;
  std::vector<double> products_;
};

}  // namespace textlite::langid
