#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace textlite::tokenize {

/// Classes of characters as the reference tokenizers see them. Their parts follow different versions of
/// Unicode, so these come from a table of their own answers.
enum class CharClass : uint16_t {
  BertControl = 1 << 0,
  BertPunctuation = 1 << 1,
  NonspacingMark = 1 << 2,
  Mark = 1 << 3,
  Letter = 1 << 4,
  Number = 1 << 5,
  Word = 1 << 6,
  /// Decomposes, or has a combining class.
  InNormalForms = 1 << 7,
  MosesAlphabetic = 1 << 8,
  MosesAlphanumeric = 1 << 9,
  MosesNumber = 1 << 10,
  MosesLower = 1 << 11,
};

bool is_in(CharClass wanted, char32_t c);

/// Unicode's White_Space property.
inline bool is_whitespace(char32_t c) {
  if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
  return c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 ||
         c == 0x2029 || c == 0x202F || c == 0x205F || c == 0x3000;
}

/// What Python's `str.isspace` accepts: four separator controls too.
inline bool is_white_space(char32_t c) { return is_whitespace(c) || (c >= 0x1C && c <= 0x1F); }

inline bool is_continuation_byte(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

/// The ideographs that BERT makes words of.
bool is_ideograph(char32_t c);

int combining_class(char32_t c);

/// The one-to-one mapping.
char32_t to_lower(char32_t c);

/// Decodes the code point that ends at `position`, which is above 0, and steps back to its start.
char32_t previous(std::string_view text, size_t& position);

/// Where the white space that begins, or ends, at `position` ends, or begins.
size_t skip_whitespace(std::string_view text, size_t position);
size_t skip_whitespace_back(std::string_view text, size_t position);

/// The printable character by which byte-level BPE spells a byte, and the way back: -1 if there is none.
char32_t spelling_of_byte(uint8_t byte);
int byte_spelled_by(char32_t c);

/// SentencePiece's stand-in for a space.
inline constexpr std::string_view kSpaceMark = "\u2581";

/// One character of a rewritten text, and how many characters of the old text it uses up: 0 for one that
/// was inserted. It inherits the origin of the first of them, or else of the last one used up before.
struct Replacement {
  char32_t character;
  int consumed;
};

// Unicode's normal forms. utf8proc's own take quadratic time on a long run of combining marks, and do not say
// where each character came from.

/// NFD, or with `compatible` NFKD.
std::vector<Replacement> decompose(std::string_view text, bool compatible);
/// Makes NFC or NFKC of those.
void compose(std::vector<Replacement>& parts);

/// A quick check: where it is false, `to_nfc` may still change nothing.
bool is_surely_nfc(std::string_view text);
std::string to_nfc(std::string_view text);
std::string to_nfd(std::string_view text);

}  // namespace textlite::tokenize
