#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "device/tokenize/spec.h"
#include "tools/checkpoint/config.h"

/// What the readers of a checkpoint's tokenizer share.
namespace textlite::tokenizer_files {

inline constexpr int64_t kMostTokens = 1 << 22;

/// A TokenizerSpec that is being put together, with its tokens indexed by spelling.
class SpecBuilder {
 public:
  TokenizerSpec spec;
  /// A SentencePiece file's pieces that become added tokens unless they are already, and whether each is
  /// special.
  std::vector<std::pair<std::string, bool>> whole_pieces;

  /// -1 if there is no such token.
  int32_t find(const std::string& token) const;
  /// Throws, naming `role`, if there is no such token.
  int32_t require(const std::string& token, std::string_view role) const;

  void put_token(int64_t id, const std::string& token);
  void append_token(const std::string& token) { put_token(spec.tokens.size(), token); }
  /// From an object of tokens and their ids.
  void put_tokens(const Config& vocabulary);
  void add_merge(const std::string& left, const std::string& right);
  /// For a merge: the token's id, or else a stand-in for a hidden symbol.
  int32_t symbol(const std::string& spelling);

  const AddedToken* find_added(const std::string& token) const;
  /// A token that the vocabulary lacks takes `flags.id` if that is free, and else the next id.
  void add_token(const std::string& token, AddedToken flags);

  TokenizerSpec finish() &&;

 private:
  std::unordered_map<std::string, int32_t> hidden_numbers_;
  std::unordered_map<std::string, int32_t> ids_;
  std::unordered_map<int32_t, size_t> added_positions_;
};

/// The flags of an entry like {"content": "<mask>", "lstrip": true}.
AddedToken flags_of(const Config& entry, bool special);

std::vector<TokenizerStep> bert_normalizers(bool clean, bool space_ideographs, bool strip_accents,
                                            bool lowercase);
void append_byte_level(std::vector<TokenizerStep>& steps, bool add_prefix_space, bool split);
/// `prefix` is EnsurePrefix or EnsureFirstPrefix.
void append_metaspace(std::vector<TokenizerStep>& steps, const std::string& mark,
                      std::optional<StepKind> prefix, bool split);

/// first A separator B separator, where B has type 1.
void frame_as_bert(TokenizerSpec& spec, int32_t first, int32_t separator);
/// first A separator separator B separator, all of type 0.
void frame_as_roberta(TokenizerSpec& spec, int32_t first, int32_t separator);

/// `list` has spaces between its words.
bool is_among(std::string_view word, std::string_view list);

}  // namespace textlite::tokenizer_files
