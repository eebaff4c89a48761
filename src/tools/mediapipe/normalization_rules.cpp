#include "tools/mediapipe/normalization_rules.h"

#include <algorithm>
#include <map>

#include "device/base/utf8.h"
#include "device/tokenize/step.h"
#include "device/tokenize/unicode.h"

namespace textlite::mediapipe {
namespace {

using tokenize::CharClass;
using tokenize::is_ideograph;
using tokenize::is_in;

/// The code points whose UTF-8 differs only in the last byte.
constexpr char32_t kBlockSize = 64;
constexpr char32_t kSpaceMarkCode = 0x2581;

std::string utf8_of(char32_t c) {
  std::string text;
  utf8::append(text, c);
  return text;
}

bool is_hangul_syllable(char32_t c) { return c >= 0xAC00 && c <= 0xD7A3; }
bool is_hangul(char32_t c) { return is_hangul_syllable(c) || (c >= 0x1100 && c <= 0x11FF); }

bool has_characters(char32_t block) {
  return block < 0xD800 || (block >= 0xE000 && block < 0x30000) || (block >= 0xE0000 && block < 0xE0200) ||
         block >= 0xF0000;
}

/// Plain ideographs and private use: too many to list, and treated alike unless the vocabulary has them.
bool is_uniform(char32_t block) {
  return (block >= 0xE000 && block < 0xF900) || block >= 0xF0000 ||
         (is_ideograph(block) && is_ideograph(block + kBlockSize - 1) &&
          !is_in(CharClass::InNormalForms, block));
}

/// Spares the normalizers most of Unicode.
bool may_be_normalized(char32_t c) {
  constexpr auto kClasses = static_cast<CharClass>(
      static_cast<int>(CharClass::BertControl) | static_cast<int>(CharClass::BertPunctuation) |
      static_cast<int>(CharClass::Mark) | static_cast<int>(CharClass::InNormalForms));
  return is_in(kClasses, c) || tokenize::is_whitespace(c) || tokenize::to_lower(c) != c || is_ideograph(c) ||
         c == kSpaceMarkCode;
}

/// The size of a double-array trie, the trie, and the NUL-ended replacements that its values point at.
std::string compile_character_map(const std::map<std::string, std::string>& rules) {
  std::string replacements;
  std::map<std::string_view, int32_t> places;
  std::vector<tokenize::TrieKey> keys;
  for (const auto& [from, to] : rules) {
    const auto [place, is_new] = places.try_emplace(to, static_cast<int32_t>(replacements.size()));
    if (is_new) replacements.append(to).push_back('\0');
    keys.push_back({from, place->second});
  }
  std::vector<uint32_t> units = tokenize::build_trie(std::move(keys));
  // SentencePiece would take an empty unit for a NUL in the text.
  std::ranges::replace(units, 0U, 1U << 31);
  units.insert(units.begin(), static_cast<uint32_t>(units.size() * sizeof(uint32_t)));
  return std::string(reinterpret_cast<const char*>(units.data()), units.size() * sizeof(uint32_t)) +
         replacements;
}

class RuleCollector {
 public:
  explicit RuleCollector(const TokenizerSpec& spec)
      : normalizers_(spec.normalizers),
        is_wordpiece_(spec.model == SubwordModel::WordPiece),
        isolates_punctuation_(spec.has_step(StepKind::SplitBert)) {
    for (const std::string& token : spec.tokens) {
      for (size_t position = 0; position < token.size();) alphabet_.insert(utf8::next(token, position));
    }
    spells_hangul_ = std::ranges::any_of(alphabet_, is_hangul);
    for (const TokenizerStep& step : spec.normalizers) {
      if (step.kind == StepKind::Replace) add_rule(step.argument, false);
    }
    for (char32_t block = 0; block < 0x110000; block += kBlockSize) {
      if (has_characters(block)) add_block(block);
    }
    for (int byte = 0x80; byte < 0xC0; ++byte) rules_[std::string(1, static_cast<char>(byte))] = "";
  }

  NormalizationRules finish() && { return {compile_character_map(rules_), std::move(changed_)}; }

 private:
  /// A uniform block has one rule, for the bytes that its characters share; the last byte is then dropped by
  /// a rule of its own. Longer rules win, so the vocabulary's characters can be exceptions.
  void add_block(char32_t block) {
    const bool shares_rule = is_uniform(block);
    const char32_t end = block + kBlockSize;
    for (auto known = alphabet_.lower_bound(block); known != alphabet_.end() && *known < end; ++known) {
      if (add_rule(utf8_of(*known), shares_rule)) changed_.insert(*known);
    }
    for (char32_t c = block; c < end; ++c) {
      if (alphabet_.contains(c) || (is_hangul_syllable(c) && !spells_hangul_)) continue;
      if (shares_rule) {
        const std::string text = utf8_of(c);
        if (std::string to = normalized(text); to != text)
          rules_[text.substr(0, text.size() - 1)] = unspelled(to);
        return;
      }
      if (may_be_normalized(c)) add_rule(utf8_of(c), false);
    }
  }

  /// Returns whether the text changes.
  bool add_rule(const std::string& text, bool even_if_same) {
    const std::string to = normalized(text);
    if ((to != text || even_if_same) && text.find('\0') == std::string::npos) rules_[text] = unspelled(to);
    return to != text;
  }

  /// As in the middle of a word, where nothing is stripped or prepended.
  std::string normalized(const std::string& text) const {
    const std::string padded = normalizers_.apply("0" + text + "0");
    const size_t first = padded.find('0');
    const size_t last = padded.rfind('0');
    std::string result;
    const auto add_space = [&] { result += result.ends_with(' ') ? "" : " "; };
    for (size_t position = first + 1; last != std::string::npos && position < last;) {
      const char32_t c = utf8::next(padded, position);
      if (tokenize::is_whitespace(c) || (c == kSpaceMarkCode && !is_wordpiece_)) {
        add_space();
      } else if (isolates_punctuation_ && is_in(CharClass::BertPunctuation, c)) {
        add_space();
        result += utf8_of(c) + ' ';
      } else {
        utf8::append(result, c == kSpaceMarkCode ? utf8::kReplacement : c);
      }
    }
    return result;
  }

  /// Characters in no token all become U+FFFD, so that their rules share a replacement.
  std::string unspelled(const std::string& text) const {
    std::string result;
    for (size_t position = 0; position < text.size();) {
      const char32_t c = utf8::next(text, position);
      const bool is_kept = c == ' ' || alphabet_.contains(c) || (!is_wordpiece_ && !is_ideograph(c));
      utf8::append(result, is_kept ? c : utf8::kReplacement);
    }
    return result;
  }

  tokenize::Rewriter normalizers_;
  bool is_wordpiece_;
  bool isolates_punctuation_;
  bool spells_hangul_ = false;
  std::set<char32_t> alphabet_;
  std::set<char32_t> changed_;
  std::map<std::string, std::string> rules_;
};

}  // namespace

NormalizationRules normalization_rules(const TokenizerSpec& spec) { return RuleCollector(spec).finish(); }

}  // namespace textlite::mediapipe
