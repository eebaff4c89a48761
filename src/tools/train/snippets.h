#pragma once

#include "tools/train/corpus.h"
#include "tools/train/random.h"

namespace textlite::train {

/// Cuts a corpus of sentences into what a language identifier meets: a word or a few, from any subject, in
/// capitals or beside numbers and addresses. It also makes up texts that have no language.
class Snippets {
 public:
  /// Rows that join the corpus later are unknown to it.
  explicit Snippets(const Corpus& corpus);

  void write_snippet(uint32_t row, Random& random, std::string& text) const;
  void write_noise(Random& random, std::string& text) const;

 private:
  struct WordSpan {
    uint32_t start;
    uint32_t end;
    /// The running total, within the row, of the pieces' chances to be drawn.
    float chances;
  };

  void cut_pieces(std::string_view text);
  void weigh_pieces();
  void find_foreign_letters();

  const Corpus& corpus_;
  std::vector<WordSpan> pieces_;
  std::vector<size_t> first_pieces_;  // of each row, and then their number
  /// The letters of each block of Unicode that the corpus hardly uses.
  std::vector<std::u32string> foreign_alphabets_;
};

}  // namespace textlite::train
