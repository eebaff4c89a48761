#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/base/bytes.h"

namespace textlite {

/// These numbers are stored in files, and docs/reference/formats.md defines each step.
enum class StepKind : uint16_t {
  // Steps that rewrite text.
  CleanText = 1,
  SpaceIdeographs = 2,
  Lowercase = 3,
  LowercaseWords = 4,
  Nfc = 5,
  Nfd = 6,
  Nfkc = 7,
  Nfkd = 8,
  DropMarks = 9,
  DropNonspacingMarks = 10,
  StripLeft = 11,
  StripRight = 12,
  Prepend = 13,
  Replace = 14,
  ReplacePattern = 15,
  MapGraphemes = 16,
  MapPrefixes = 17,
  CleanNmt = 18,
  SqueezeSpaces = 19,
  MosesPunctuation = 20,
  EnsurePrefix = 21,
  EnsureFirstPrefix = 22,
  SpellBytes = 23,
  // Steps that cut text into words.
  SplitBert = 64,
  SplitWhitespace = 65,
  SplitWordRuns = 66,
  SplitPunctuation = 67,
  SplitDigits = 68,
  SplitText = 69,
  SplitPattern = 70,
  SplitGpt2 = 71,
  SplitMoses = 72,
  SplitChinese = 73,
  SplitQwen = 74,
};

/// What a splitting step does with the delimiter that it finds.
enum class Delimiter : uint8_t { Remove, Isolate, JoinPrevious, JoinNext, IsolateRuns, KeepOnly };

struct TokenizerStep {
  StepKind kind{};
  /// A literal, a pattern, a language or a character map, by kind.
  std::string argument;
  /// Or a list of strings, each ended by a NUL.
  std::string replacement;
  Delimiter delimiter = Delimiter::Remove;

  bool operator==(const TokenizerStep&) const = default;
};

enum class SubwordModel : uint8_t {
  WordPiece,
  Bpe,
  Unigram,
  SentencePieceUnigram,
  SentencePieceBpe,
  WholeWords
};

struct BpeMerge {
  int32_t left = 0;
  int32_t right = 0;
  int32_t merged = 0;
};

/// A token that is found in the text before the subword model sees it.
struct AddedToken {
  int32_t id = 0;
  bool special = false;
  /// Looked for after the normalizers, not before.
  bool normalized = false;
  bool single_word = false;
  bool strip_left = false;
  bool strip_right = false;
};

struct TemplateItem {
  static constexpr int32_t kFirstText = -1;
  static constexpr int32_t kSecondText = -2;

  /// A token, or one of the two above.
  int32_t id = kFirstText;
  int32_t type_id = 0;
};

/// -1 where the tokenizer has none.
struct SpecialIds {
  int32_t unknown = -1;
  int32_t pad = -1;
  int32_t cls = -1;
  int32_t sep = -1;
  int32_t mask = -1;
};

enum class OffsetTrim : uint8_t { None, Spaces, SpacesButPrefix };

/// A tokenizer as plain data, in the order in which a text meets it.
struct TokenizerSpec {
  std::vector<AddedToken> added_tokens;
  std::vector<TokenizerStep> normalizers;
  /// Each of these, of either sort, is applied to every word that the one before it gave.
  std::vector<TokenizerStep> splitters;

  SubwordModel model = SubwordModel::WordPiece;
  /// By id, added tokens included. An id with no token has an empty string.
  std::vector<std::string> tokens;
  /// Ids that the subword model never gives for their spelling, such as tokens added after training.
  /// SentencePiece's 256 byte tokens come first, in order.
  std::vector<int32_t> reserved_ids;
  /// Ids that SentencePieceBpe takes whole, and merges with nothing. Ascending.
  std::vector<int32_t> atomic_ids;
  /// BPE symbols with no id, which merges number on from the last token. They come out as unknown.
  std::vector<std::string> hidden_symbols;
  /// What the subword model gives for text that it cannot spell. With -1, it leaves that text out.
  int32_t unknown_id = -1;
  /// By id, for Unigram and the SentencePiece models.
  std::vector<double> scores;
  /// Best first.
  std::vector<BpeMerge> merges;
  std::string continuation_prefix;
  std::string word_suffix;
  /// WordPiece gives the unknown token for a word of more code points, or bytes.
  uint32_t max_word_length = 100;
  bool word_length_in_bytes = false;
  /// An unknown character becomes tokens like "<0xE2>".
  bool byte_fallback = false;
  bool fuse_unknown = false;
  /// BPE takes a word that is itself a token without merging.
  bool whole_words_first = false;

  std::vector<TemplateItem> single_template{{TemplateItem::kFirstText, 0}};
  std::vector<TemplateItem> pair_template{{TemplateItem::kFirstText, 0}, {TemplateItem::kSecondText, 1}};
  OffsetTrim offset_trim = OffsetTrim::None;
  bool truncate_left = false;
  SpecialIds special_ids;

  bool has_step(StepKind kind) const;
};

/// The form that goes inside a .tflite, with indexes for a quick start. The same bytes every time.
Bytes serialize_tokenizer(const TokenizerSpec& spec);

/// Throws ErrorCode::Damaged, or ErrorCode::Unsupported for a newer format.
TokenizerSpec parse_tokenizer(const Bytes& serialized);

}  // namespace textlite
