// Windows has no iconv, but it has the same encodings, as numbered code pages.
#include "tools/io/transcoder.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <optional>

#include "device/base/error.h"
#include "device/base/os/windows/win32.h"
#include "device/base/utf8.h"

namespace textlite::io {
namespace {

constexpr UINT kUtf16 = 1200;
constexpr UINT kUtf16BigEndian = 1201;
constexpr size_t kLongestCharacter = 4;

/// 0 for a name that is not known.
UINT code_page_named(const std::string& encoding) {
  static const std::map<std::string, UINT> kNamed = {
      {"utf8", CP_UTF8},   {"ascii", CP_UTF8},  {"usascii", CP_UTF8},
      {"utf16", kUtf16},   {"utf16le", kUtf16}, {"utf16be", kUtf16BigEndian},
      {"latin1", 28591},   {"latin2", 28592},   {"latin5", 28599},
      {"latin9", 28605},   {"shiftjis", 932},   {"sjis", 932},
      {"eucjp", 20932},    {"gbk", 936},        {"gb2312", 936},
      {"gb18030", 54936},  {"big5", 950},       {"euckr", 949},
      {"koi8r", 20866},    {"koi8u", 21866},    {"macintosh", 10000},
      {"macroman", 10000}, {"tis620", 874}};
  // The higher code pages include those with shift states, which cannot be read a piece at a time.
  constexpr UINT kLastNumbered = 1258;
  constexpr std::pair<std::string_view, UINT> kNumbered[] = {
      {"cp", 0}, {"windows", 0}, {"ibm", 0}, {"iso8859", 28590}};

  std::string name = utf8::fold_case(encoding);
  std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
  if (const auto named = kNamed.find(name); named != kNamed.end()) return named->second;
  for (const auto& [prefix, first] : kNumbered) {
    if (!name.starts_with(prefix)) continue;
    UINT number = 0;
    const char* end = name.data() + name.size();
    const bool is_number = std::from_chars(name.data() + prefix.size(), end, number).ptr == end;
    if (is_number && number <= kLastNumbered && IsValidCodePage(first + number)) return first + number;
  }
  return 0;
}

/// Absent unless the bytes are whole, valid characters.
std::optional<std::string> decoded(UINT page, std::string_view bytes) {
  if (bytes.empty()) return "";
  const int size = static_cast<int>(bytes.size());
  std::wstring wide(size, L'\0');
  if (page != kUtf16 && page != kUtf16BigEndian) {
    wide.resize(MultiByteToWideChar(page, MB_ERR_INVALID_CHARS, bytes.data(), size, wide.data(), size));
  } else {
    std::memcpy(wide.data(), bytes.data(), size);
    wide.resize(size % 2 == 0 ? size / 2 : 0);
    if (page == kUtf16BigEndian) {
      for (wchar_t& unit : wide) unit = static_cast<wchar_t>(unit << 8 | unit >> 8);
    }
  }
  const bool is_valid = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide.data(),
                                            static_cast<int>(wide.size()), nullptr, 0, nullptr, nullptr) > 0;
  return is_valid ? std::optional(win32::to_utf8(wide)) : std::nullopt;
}

/// The length without a last character that is cut. Absent if a character before that is invalid.
std::optional<size_t> whole_length(UINT page, std::string_view bytes) {
  for (size_t cut = 0; cut < kLongestCharacter && cut <= bytes.size(); ++cut) {
    if (decoded(page, bytes.substr(0, bytes.size() - cut))) return bytes.size() - cut;
  }
  return std::nullopt;
}

/// Windows does not say where the first invalid character is, so this bisects.
size_t valid_length(UINT page, std::string_view bytes) {
  size_t good = 0;
  for (size_t bad = bytes.size(); bad - good > 1;) {
    const size_t middle = good + (bad - good) / 2;
    (whole_length(page, bytes.substr(0, middle)) ? good : bad) = middle;
  }
  return whole_length(page, bytes.substr(0, good)).value_or(0);
}

}  // namespace

Transcoder transcoder_from(const std::string& encoding) {
  const UINT named = code_page_named(encoding);
  if (named == 0) {
    fail(ErrorCode::Usage,
         "unknown --encoding '{}'; give a code page such as cp1252, or a name such as iso-8859-2, shift_jis, "
         "gbk or utf-16le",
         encoding);
  }
  return [page = named, is_at_start = true](std::string& input, std::string& text) mutable {
    if (is_at_start && page == kUtf16 && input.starts_with("\xFE\xFF")) page = kUtf16BigEndian;
    const std::optional<size_t> whole = whole_length(page, input);
    const size_t length = whole ? *whole : valid_length(page, input);
    text += decoded(page, std::string_view(input).substr(0, length)).value_or("");
    if (!whole) text += "\xFF\n";
    input.erase(0, whole.value_or(input.size()));
    is_at_start = is_at_start && length == 0;
  };
}

}  // namespace textlite::io
