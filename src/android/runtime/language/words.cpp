#include "android/runtime/language/words.h"

#include <algorithm>
#include <utility>

#include "android/runtime/language/character_tables.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

constexpr size_t kMaxLanguageTextBytes = size_t{256} << 20;

size_t length_from_lead(uint8_t lead) { return lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4; }

bool is_ascii_letter(uint8_t byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

/// Writes a character of several bytes in lower case, or as it is if it is malformed. Returns its end.
char* write_lower_case(std::string_view character, const CharacterTables& tables, char* out) {
  const char32_t code_point = payload_of(character);
  const char32_t lower = tables.lower_case(code_point);
  std::string encoded;
  if (lower != code_point && utf8::find_invalid(character) == std::string_view::npos) {
    utf8::append(encoded, lower);
    character = encoded;
  }
  for (const char byte : character) *out++ = byte;
  return out;
}

}  // namespace

void Words::split(std::string_view text, bool lower_case) {
  if (text.size() > kMaxLanguageTextBytes) {
    fail(ErrorCode::TooLarge, "a text of {} bytes is over the limit of 256 MiB; split it", text.size());
  }
  // At worst, as in "a b", each two bytes become three, and the last word has no separator to replace.
  const size_t room = 2 * text.size() + 8;
  bytes_.resize(std::max(bytes_.size(), room));
  starts_.resize(std::max(starts_.size(), room));
  word_starts_.assign(1, 0);

  const CharacterTables& tables = CharacterTables::get();
  char* const first_byte = bytes_.data();
  char* out = first_byte;
  uint32_t* const first_start = starts_.data();
  uint32_t* start = first_start;
  bool in_word = false;
  const auto add_byte = [&](char byte) {
    *start++ = out - first_byte;
    *out++ = byte;
  };
  const auto close_word = [&] {
    if (!std::exchange(in_word, false)) return;
    add_byte('$');
    word_starts_.push_back(start - first_start);
  };

  while (!text.empty() && text[0] != '\0') {
    const size_t length = length_from_lead(text[0]);
    if (length > text.size()) break;
    const std::string_view character(text.data(), length);
    text.remove_prefix(length);
    if (length == 1 && !is_ascii_letter(character[0])) {
      close_word();
      continue;
    }
    if (!std::exchange(in_word, true)) add_byte('^');
    if (length == 1) {
      add_byte(lower_case ? character[0] | 0x20 : character[0]);
    } else {
      *start++ = out - first_byte;
      out = lower_case ? write_lower_case(character, tables, out) : std::ranges::copy(character, out).out;
    }
  }
  close_word();
  *start = out - first_byte;
}

}  // namespace textlite::android
