#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "device/base/sizes.h"
#include "device/tokenize/encoding.h"
#include "device/tokenize/unicode.h"

namespace textlite::tokenize {

/// Text on its way through a tokenizer. Each byte knows the original character that it came from.
struct AlignedView {
  std::string_view text;
  const TextSpan* origins = nullptr;

  size_t size() const { return text.size(); }
  bool empty() const { return text.empty(); }
  AlignedView slice(size_t begin, size_t end) const {
    return {text.substr(begin, end - begin), origins + begin};
  }
  /// For a range that is not empty.
  TextSpan origin_of(size_t begin, size_t end) const { return {origins[begin].begin, origins[end - 1].end}; }
};

[[noreturn]] void fail_to_bound_growth();

class AlignedText {
 public:
  /// Growing past `limit` bytes throws, so that a damaged tokenizer cannot fill the memory.
  explicit AlignedText(size_t limit) : limit_(limit) {}

  /// No real tokenizer makes more of an original text of this size.
  static size_t limit_for(size_t original_size) {
    return static_cast<size_t>(std::min(64 * uint64_t{original_size} + 1024, kMaxObjectBytes));
  }

  AlignedView view() const { return {{bytes_.data(), size_}, origins_.data()}; }
  void clear() { size_ = 0; }

  /// Takes the user's text, which starts at `offset` in the whole. Invalid bytes become U+FFFD.
  void assign_original(std::string_view text, size_t offset);
  void append(AlignedView text);
  void append(std::string_view text, TextSpan origin);
  void append(char32_t character, TextSpan origin) {
    if (character >= 0x80) return append_beyond_ascii(character, origin);
    make_room(1);
    bytes_[size_] = static_cast<char>(character);
    origins_[size_++] = origin;
  }
  void append(std::span<const Replacement> replacements, AlignedView old_text);

 private:
  void append_beyond_ascii(char32_t character, TextSpan origin);
  void make_room(size_t extra) {
    if (size_ + extra > bytes_.size()) grow(size_ + extra);
  }
  void grow(size_t size);

  std::vector<char> bytes_;
  std::vector<TextSpan> origins_;
  size_t size_ = 0;
  size_t limit_;
};

}  // namespace textlite::tokenize
