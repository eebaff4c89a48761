#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "device/base/utf8.h"

namespace textlite {

/// A tokenizer reads no further into one text.
inline constexpr size_t kMaxTextBytes = size_t{64} << 20;

/// Bytes of the user's original text, end exclusive.
struct TextSpan {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool operator==(const TextSpan&) const = default;
};

/// One model input. Each vector has one entry for each token, unless EncodeOptions leaves it out.
struct Encoding {
  /// In `word_ids` and `sequence_ids`, a token that the template added.
  static constexpr int32_t kNone = -1;

  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;
  /// Into the text that `sequence_ids` names; {0, 0} for a token of the template.
  std::vector<TextSpan> offsets;
  /// Counts the words of each text from 0. Pieces of one word share a number.
  std::vector<int32_t> word_ids;
  /// 0 for the first text, 1 for the second.
  std::vector<int32_t> sequence_ids;
  bool truncated = false;

  size_t size() const { return ids.size(); }
  void push_back(int32_t id, int32_t type_id = 0, TextSpan offset = {}, int32_t word_id = kNone,
                 int32_t sequence_id = kNone) {
    ids.push_back(id);
    type_ids.push_back(type_id);
    offsets.push_back(offset);
    word_ids.push_back(word_id);
    sequence_ids.push_back(sequence_id);
  }
};

/// Turns byte offsets into code point offsets. Quick for offsets that come nearly in order.
class CodePointCounter {
 public:
  explicit CodePointCounter(std::string_view text) : text_(text) {}
  size_t operator()(size_t byte_offset) {
    byte_offset = std::min(byte_offset, text_.size());
    if (byte_offset < byte_) {
      code_point_ -=
          std::min(code_point_, utf8::count_code_points(text_.substr(byte_offset, byte_ - byte_offset)));
      byte_ = byte_offset;
    }
    for (; byte_ < byte_offset; ++code_point_) utf8::next(text_, byte_);
    return code_point_;
  }

 private:
  std::string_view text_;
  size_t byte_ = 0;
  size_t code_point_ = 0;
};

}  // namespace textlite
