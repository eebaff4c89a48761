#include "device/search/words.h"

#include <algorithm>

#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"

namespace textlite::search {
namespace {

using tokenize::CharClass;

enum class WordPart { None, Letter, Digit, Mark, Unspaced, Ignored };

constexpr bool is_between(char32_t c, char32_t first, char32_t last) { return c >= first && c <= last; }
constexpr bool is_ascii_digit(char32_t c) { return is_between(c, '0', '9'); }

bool is_word_by_itself(char32_t c) { return tokenize::is_ideograph(c) || is_between(c, 0xAC00, 0xD7A3); }

/// Thai and Lao, Burmese, Korean letters, Khmer, kana, and their half-width forms.
bool has_no_spaces(char32_t c) {
  return is_between(c, 0x0E00, 0x0EFF) || is_between(c, 0x1000, 0x109F) || is_between(c, 0x1100, 0x11FF) ||
         is_between(c, 0x1780, 0x17FF) || is_between(c, 0x3005, 0x31FF) || is_between(c, 0xFF66, 0xFFDC) ||
         is_word_by_itself(c);
}

/// Soft hyphens, joiners, variation selectors, and the vowel points that Hebrew and Arabic may leave out.
bool is_optional_sign(char32_t c) {
  if (is_between(c, 0x0591, 0x0670)) return c == 0x0640 || tokenize::is_in(CharClass::Mark, c);
  return c == 0xAD || c == 0x200C || c == 0x200D || c == 0x2060 || is_between(c, 0xFE00, 0xFE0F);
}

WordPart word_part_of(char32_t c) {
  if (c < 0x80) {
    if (is_between(c | 0x20, 'a', 'z')) return WordPart::Letter;
    return is_ascii_digit(c) ? WordPart::Digit : WordPart::None;
  }
  if (is_optional_sign(c)) return WordPart::Ignored;
  if (tokenize::is_in(CharClass::Mark, c)) return WordPart::Mark;
  if (tokenize::is_in(CharClass::Number, c)) return WordPart::Digit;
  if (!tokenize::is_in(CharClass::Letter, c)) return WordPart::None;
  return has_no_spaces(c) ? WordPart::Unspaced : WordPart::Letter;
}

/// A word, or a stretch of a script without spaces.
struct LetterRun {
  std::string text;
  bool is_unspaced = false;
  bool is_literal = false;
  bool is_ascii = true;
  size_t capitals = 0;

  /// Returns where it ends.
  size_t read(std::string_view source, size_t position) {
    for (size_t next = position; next < source.size(); position = next) {
      const char32_t c = utf8::next(source, next);
      const WordPart part = word_part_of(c);
      if (part == WordPart::Ignored) continue;
      if (part == WordPart::None || (part != WordPart::Mark && (part == WordPart::Unspaced) != is_unspaced))
        break;
      is_literal |= part == WordPart::Digit;
      is_ascii &= c < 0x80;
      capitals += is_between(c, 'A', 'Z');
      if (c < 0x80) {
        text += static_cast<char>(c | 0x20);  // digits have that bit already
      } else {
        utf8::append(text, c);
      }
    }
    if (!is_ascii) normalize();
    return position;
  }

  /// Word by word, or "Acme™" would become one.
  void normalize() {
    std::vector<tokenize::Replacement> parts = tokenize::decompose(text, /*compatible=*/true);
    tokenize::compose(parts);
    text.clear();
    for (const tokenize::Replacement& part : parts) utf8::append(text, tokenize::to_lower(part.character));
  }
};

void give_character_pairs(std::string_view run, FunctionRef<void(const Keyword&)> receive) {
  const auto give = [&](size_t begin, size_t end) {
    receive({.text = run.substr(begin, std::min(end - begin, kMaxWordBytes)), .is_literal = true});
  };
  for (size_t before = 0, begin = 0, end = 0; begin < run.size(); before = begin, begin = end) {
    const char32_t base = utf8::next(run, end);
    for (size_t next = end; next < run.size() && tokenize::is_in(CharClass::Mark, utf8::next(run, next));)
      end = next;
    if (is_word_by_itself(base) || end - begin == run.size()) give(begin, end);
    if (begin > 0) give(before, end);
  }
}

/// The length of the signs that end names such as C++ and C#.
size_t name_signs(std::string_view rest) {
  const size_t length = rest.starts_with("++") ? 2 : rest.starts_with('#') ? 1 : 0;
  size_t next = length;
  return length == rest.size() || word_part_of(utf8::next(rest, next)) == WordPart::None ? length : 0;
}

/// Words with one sign between each two, as in XK-4921, 10.0.2 and MAX_SIZE.
class CodeJoiner {
 public:
  explicit CodeJoiner(FunctionRef<void(const Keyword&)> receive) : receive_(receive) {}

  void add(std::string_view gap, const LetterRun& run) {
    const bool links = (gap.size() == 1 && std::string_view("-_./:").find(gap[0]) != gap.npos) ||
                       gap == "\u2010" || gap == "\u2011" || gap == "\u2013";
    if (!links || run.is_unspaced) finish();
    if (run.is_unspaced || joined_.size() > kMaxWordBytes) return;
    if (parts_++ > 0) {
      if (is_ascii_digit(joined_.back()) && is_ascii_digit(run.text[0])) joined_ += '.';  // 3.5 is not 35
      has_underscore_ |= gap == "_";
    }
    is_literal_ |= run.is_literal;
    joined_ += run.text;
  }

  void finish() {
    if (parts_ > 1 && (is_literal_ || has_underscore_) && joined_.size() <= kMaxWordBytes)
      receive_({.text = joined_, .is_literal = is_literal_, .is_joined = true});
    joined_.clear();
    parts_ = 0;
    is_literal_ = has_underscore_ = false;
  }

 private:
  FunctionRef<void(const Keyword&)> receive_;
  std::string joined_;
  size_t parts_ = 0;
  bool is_literal_ = false;
  bool has_underscore_ = false;
};

}  // namespace

void for_each_keyword(std::string_view text, FunctionRef<void(const Keyword&)> receive) {
  CodeJoiner codes(receive);
  for (size_t position = 0, last_end = 0; position < text.size();) {
    const size_t start = position;
    const WordPart part = word_part_of(utf8::next(text, position));
    if (part == WordPart::None || part == WordPart::Ignored || part == WordPart::Mark) continue;
    LetterRun run{.is_unspaced = part == WordPart::Unspaced};
    position = run.read(text, start);
    if (const size_t signs = run.text.size() == 1 ? name_signs(text.substr(position)) : 0; signs > 0) {
      run.text += text.substr(position, signs);
      run.is_literal = true;
      position += signs;
    }
    codes.add(text.substr(last_end, start - last_end), run);
    last_end = position;
    if (run.is_unspaced) {
      give_character_pairs(run.text, receive);
      continue;
    }
    receive({.text = std::string_view(run.text).substr(0, kMaxWordBytes),
             .is_literal = run.is_literal || run.text.size() > kMaxWordBytes,
             .is_acronym = run.capitals > 1 && run.capitals == run.text.size()});
  }
  codes.finish();
}

std::string without_accents(std::string_view word) {
  if (std::ranges::all_of(word, [](char byte) { return (byte & 0x80) == 0; })) return std::string(word);
  // These do not decompose.
  constexpr std::u32string_view kOwnLetters = U"ßæœøłđıς";
  constexpr std::string_view kPlainLetters[] = {"ss", "ae", "oe", "o", "l", "d", "i", "σ"};
  std::string plain;
  for (const tokenize::Replacement& part : tokenize::decompose(word, /*compatible=*/false)) {
    if (const size_t own = kOwnLetters.find(part.character); own != kOwnLetters.npos) {
      plain += kPlainLetters[own];
    } else if (!is_between(part.character, 0x0300, 0x036F)) {
      utf8::append(plain, part.character);
    }
  }
  return tokenize::to_nfc(plain);
}

}  // namespace textlite::search
