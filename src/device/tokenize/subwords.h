#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "device/tokenize/spec.h"
#include "device/tokenize/vocabulary.h"

namespace textlite::tokenize {

/// A token, and the bytes of its word that it stands for.
struct Subword {
  int32_t id;
  uint32_t begin;
  uint32_t end;
};

/// Cuts words into tokens with the tokenizer's subword model. It keeps scratch space, so each thread needs
/// its own.
class SubwordCutter {
 public:
  SubwordCutter(const TokenizerSpec& settings, const Vocabulary& vocabulary)
      : settings_(settings), vocabulary_(vocabulary) {}

  /// The word is not empty. The result lasts until the next call.
  const std::vector<Subword>& cut(std::string_view word);

 private:
  struct PathEnd {
    double score;
    uint32_t length;  // of the last token; 0 until a path is found
    int32_t id;
  };
  struct Symbol {
    Subword subword;
    int32_t previous;
    int32_t next;
  };
  struct MergeCandidate {
    double priority;
    int32_t left;
    int32_t after;  // the symbol that follows the pair
    int32_t merged;
  };

  void cut_greedily(std::string_view word);

  void cut_by_likelihood(std::string_view word);
  void resolve_unknowns(std::string_view word);
  bool append_bytes(std::string_view bytes, Subword whole, std::vector<Subword>& out) const;

  void cut_by_merges(std::string_view word);
  void cut_into_characters(std::string_view word);
  void append_unknown(Subword subword);
  void cut_into_atoms(std::string_view word);
  bool is_atomic(int32_t id) const;
  void merge_symbols(std::string_view word);
  void propose_merge(std::string_view word, int32_t left);

  const TokenizerSpec& settings_;
  const Vocabulary& vocabulary_;
  std::vector<Subword> subwords_;
  std::vector<Subword> spare_subwords_;
  std::vector<PathEnd> paths_;
  std::vector<Symbol> symbols_;
  std::vector<MergeCandidate> candidates_;
};

}  // namespace textlite::tokenize
