#pragma once

#include "tools/train/alphabet.h"
#include "tools/train/ngram_classifier.h"

namespace textlite::train {

/// For `NGramRange::of_words`: a space, and the first twelve characters of a word.
inline constexpr int32_t kLongestWordWindow = 13;

/// N-grams of an Alphabet's characters, hashed by builtin operators. Each column has a group for each length.
class CharacterFeatures final : public Features {
 public:
  /// A group gets a few buckets fewer than it asks for. With groups for only one column, all cells are read
  /// as one text.
  CharacterFeatures(std::shared_ptr<const Alphabet> alphabet, NGramRange ngrams, std::vector<Group> groups,
                    int32_t max_length);

  void encode(std::string_view text, Encoded& encoded) const override;
  void write_ids(const Encoded& encoded, int32_t group, int32_t* ids) const override;
  TensorId add_input(GraphBuilder& graph) const override;
  TensorId add_to(GraphBuilder& graph, TensorId ids, const std::vector<GroupTable>& tables) const override;
  void describe(mediapipe::AppDescription& description, Manifest& manifest) const override;

  /// One column's part of the graph.
  struct HashedColumn {
    /// [characters, lengths]. The groups' ids follow one another: each starts where those before it end.
    TensorId buckets;
    /// [1]: one over the root of the number of characters.
    TensorId scale;
  };
  std::vector<HashedColumn> add_hashing(GraphBuilder& graph, TensorId ids) const;

  NGramRange ngrams() const { return ngrams_; }
  int32_t lengths() const { return ngrams_.groups(); }
  int32_t columns() const { return static_cast<int32_t>(groups().size()) / lengths(); }

 private:
  HashedColumn add_column(GraphBuilder& graph, TensorId ids, TensorId codes, int32_t column) const;

  std::shared_ptr<const Alphabet> alphabet_;
  NGramRange ngrams_;
  int32_t max_length_;
};

/// The features that suit one corpus.
class CharacterTarget {
 public:
  CharacterTarget(const Corpus& corpus, int64_t max_bytes, ThreadPool& threads);

  std::shared_ptr<const Features> features(const TablePlan& plan);

  /// For each column, and in it for each length: an estimate of the number of different n-grams.
  std::vector<int64_t> count_distinct(NGramRange ngrams);

  std::shared_ptr<const Alphabet> alphabet;
  /// The most ids of a text that a model reads.
  int32_t max_length;

 private:
  const Corpus& corpus_;
  ThreadPool& threads_;
  /// By length and `of_words`, then by column.
  std::map<std::pair<int32_t, bool>, std::vector<int64_t>> distinct_;
};

}  // namespace textlite::train
