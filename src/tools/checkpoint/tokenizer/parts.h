#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "device/tokenize/spec.h"
#include "tools/checkpoint/checkpoint.h"

/// What the readers of a checkpoint's tokenizer share.
namespace textlite::tokenizer_files {

inline constexpr int64_t kMostTokens = 1 << 22;

/// A description that is being put together.
class Draft {
 public:
  TokenizerSpec spec;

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

/// Reads a tokenizer.json. With `settings`, a tokenizer_config.json, its switches beat the file's.
Draft read_tokenizer_json(const Config& file, const std::optional<Config>& settings);

struct SpecialNames {
  std::string_view unknown;
  std::string_view pad;
  std::string_view cls;
  std::string_view sep;
  std::string_view mask;
};

/// A kind of tokenizer that Hugging Face builds in code, from a vocabulary and a few switches.
struct Family {
  enum class Frame { Bert, Roberta, Xlm };

  /// Tokenizer classes and model types, in lower case, with no "tokenizer", "fast" or punctuation.
  std::string_view names;
  std::string_view vocabulary_file;
  /// Makes everything but the added tokens and the template.
  Draft (*read)(const Checkpoint& checkpoint, const Family& family, const Config& settings);
  SpecialNames specials;
  Frame frame = Frame::Bert;
  /// Unless the checkpoint says otherwise.
  bool mask_swallows_space = false;
  std::string_view extra_specials;
};

/// By the name of a tokenizer class or a model type. Null if there is none.
const Family* find_family(std::string_view name);

/// RoFormer's tokenizer.json describes BERT's way to find words, which is not its own.
void cut_words_as_roformer(TokenizerSpec& spec);

/// The parts of a list with one space between them.
std::vector<std::string> words_in(std::string_view list);

}  // namespace textlite::tokenizer_files
