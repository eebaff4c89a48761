#include "tools/train/alphabet.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "device/base/columns.h"
#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"
#include "tools/mediapipe/normalizer_rules.h"
#include "tools/train/random.h"

namespace textlite::train {
namespace {

using Piece = tokenize::SentencePieceModel::Piece;
using PieceType = tokenize::SentencePieceModel::PieceType;

enum SpecialId : int32_t { kPaddingId, kOpeningId, kClosingId, kUnknownId, kSpaceId };

constexpr char32_t kCodePoints = 0x110000;
/// No later character has a case or a decomposition.
constexpr char32_t kFoldedCodePoints = 0x30000;
constexpr char32_t kSpaceMarkCode = 0x2581;
constexpr char32_t kEmojiSelector = 0xFE0F;

bool is_accent(char32_t c) { return c >= 0x300 && c < 0x370; }
bool is_hangul_syllable(char32_t c) { return c >= 0xAC00 && c <= 0xD7A3; }

std::string spelled(std::u32string_view characters) {
  std::string text;
  for (const char32_t c : characters) utf8::append(text, c);
  return text;
}

/// In one letter case, and decomposed.
std::u32string folded(char32_t c) {
  if (tokenize::is_white_space(c) || c == kSpaceMarkCode) return U" ";
  std::array<utf8proc_int32_t, 8> parts{};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD);
  const auto count =
      utf8proc_decompose_char(static_cast<utf8proc_int32_t>(c), parts.data(), parts.size(), options, nullptr);
  return {parts.begin(), parts.begin() + std::clamp<ptrdiff_t>(count, 0, parts.size())};
}

bool stands_apart(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(c));
  return (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_SO) || c == kEmojiSelector;
}

bool is_plain(char32_t c) { return !is_accent(c) && folded(c).size() == 1; }

/// How often each character stands in the texts as they are.
std::vector<int64_t> count_characters(const Corpus& corpus) {
  std::vector<int64_t> uses(0x80);
  for (const std::string& text : corpus.texts) {
    for (size_t position = 0; position < text.size();) {
      const char32_t c = utf8::next(text, position);
      if (c >= uses.size()) uses.resize(std::min<size_t>(2 * size_t{c}, kCodePoints));
      ++uses[c];
    }
  }
  return uses;
}

std::set<char32_t> commonest(const std::map<char32_t, int64_t>& uses, size_t most) {
  std::vector<std::pair<char32_t, int64_t>> ranked(uses.begin(), uses.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::set<char32_t> kept;
  for (const auto& entry : io::at_most(most, ranked)) kept.insert(entry.first);
  return kept;
}

/// The rules of the character map. There are only those that can give one of the kept characters.
class FoldingRules {
 public:
  /// Unless `is_complete`, accented letters have rules only if the corpus has them, which saves 6 kB.
  FoldingRules(const std::set<char32_t>& kept, const std::vector<int64_t>& uses, bool is_complete)
      : kept_(kept) {
    constexpr size_t kMostOrderedMarks = 32;
    for (const char32_t c : kept) {
      if (tokenize::combining_class(c) > 0 && marks_.size() < kMostOrderedMarks) marks_ += c;
    }
    for (char32_t c = 1; c < kFoldedCodePoints; ++c) {
      const bool is_used = (c < uses.size() && uses[c] > 0) || kept.contains(c);
      // Rules for all of Korean's syllables would take 200 kB.
      if (is_used || (is_complete ? !is_hangul_syllable(c) : is_plain(c))) add_character(c);
    }
  }

  std::map<std::string, std::string> rules;

 private:
  void add_character(char32_t c) {
    const std::u32string parts = folded(c);
    const auto is_known = [&](char32_t part) {
      return kept_.contains(part) || part == ' ' || is_accent(part);
    };
    if (std::ranges::none_of(parts, is_known)) return;
    if (std::string to = replacement(parts), from = spelled({&c, 1}); to != from) rules[from] = std::move(to);

    // Marks that are typed in another order than Unicode's, as in Vietnamese and Arabic.
    for (const char32_t mark : marks_) {
      if (tokenize::combining_class(parts.back()) <= tokenize::combining_class(mark)) continue;
      const std::string typed = spelled(std::u32string{c, mark});
      if (parts.size() == 1 ? marks_.find(c) == std::u32string::npos
                            : utf8::count_code_points(tokenize::to_nfc(typed)) > 1) {
        continue;
      }
      std::u32string ordered = parts + mark;
      std::ranges::stable_sort(ordered, {}, tokenize::combining_class);
      rules[typed] = replacement(ordered);
    }
  }

  /// An accent that the corpus lacks is dropped, so that "résumé" is still "resume".
  std::string replacement(const std::u32string& parts) const {
    std::string text;
    for (const char32_t c : parts) {
      const bool is_kept = kept_.contains(c);
      if (!is_kept && is_accent(c)) continue;
      const bool is_apart = is_kept && stands_apart(c);
      if (is_apart && !text.ends_with(' ')) text += ' ';
      utf8::append(text, is_kept || c == ' ' ? c : utf8::kReplacement);
      if (is_apart) text += ' ';
    }
    return text;
  }

  const std::set<char32_t>& kept_;
  std::u32string marks_;
};

/// All different, from 1 up.
std::vector<int32_t> random_codes(size_t count) {
  std::vector<int32_t> codes(UINT16_MAX);
  std::iota(codes.begin(), codes.end(), 1);
  Random(0).shuffle(codes);
  codes.resize(count);
  return codes;
}

}  // namespace

Alphabet::Alphabet(const Corpus& corpus, int64_t max_bytes) {
  constexpr char32_t kFirstSyllabic = 0x2E80;  // Chinese and Japanese start here
  constexpr char32_t kFirstEmoji = 0x1F000;
  constexpr int64_t kFileBytesForOneCharacter = 100;
  constexpr int64_t kRoomForAllAccents = 32'000;
  const std::vector<int64_t> uses = count_characters(corpus);
  std::map<char32_t, int64_t> folded_uses;
  int64_t syllabic_lead = 0;
  for (char32_t c = 1; c < uses.size(); ++c) {
    if (uses[c] == 0) continue;
    for (const char32_t part : folded(c)) {
      if (part != ' ' && part != utf8::kReplacement) folded_uses[part] += uses[c];
      syllabic_lead += uses[c] * (part >= kFirstSyllabic && part < kFirstEmoji ? 3 : -1);
    }
  }
  is_syllabic = syllabic_lead > 0;
  const std::set<char32_t> kept =
      commonest(folded_uses, std::clamp<int64_t>(max_bytes / kFileBytesForOneCharacter, 64, 30'000));

  tokenize::SentencePieceModel model;
  model.pieces = {{"[PAD]", 0, PieceType::Control},
                  {"[CLS]", 0, PieceType::Control},
                  {"[SEP]", 0, PieceType::Control},
                  {"[UNK]", 0, PieceType::Unknown},
                  {std::string(tokenize::kSpaceMark)}};
  std::map<std::string, std::string> rules = FoldingRules(kept, uses, max_bytes >= kRoomForAllAccents).rules;
  if (corpus.column_count() > 1) {
    separator_id = static_cast<int32_t>(model.pieces.size());
    model.pieces.push_back({{kColumnSeparator}});
    rules[{kColumnSeparator}] = {' ', kColumnSeparator, ' '};
  }
  for (const char32_t c : kept) model.pieces.push_back({spelled({&c, 1})});
  model.character_map = mediapipe::compile_character_map(rules);
  sentencepiece = Bytes::copy(serialize_sentencepiece(model));
  tokenizer = CharacterTokenizer::of(model);

  // A text's last word ends as the others do, and so does one before something unknown.
  codes = random_codes(model.pieces.size());
  codes[kPaddingId] = 0;
  codes[kClosingId] = codes[kUnknownId] = codes[kSpaceId];
  space_code = static_cast<uint16_t>(codes[kSpaceId]);
  if (separator_id > 0) codes[separator_id] = codes[kOpeningId];
}

}  // namespace textlite::train
