#include "device/tokenize/encoding.h"

#include <algorithm>

#include "device/base/utf8.h"

namespace textlite {

void Encoding::clear() {
  ids.clear();
  type_ids.clear();
  offsets.clear();
  word_ids.clear();
  sequence_ids.clear();
  truncated = false;
}

void Encoding::push_back(int32_t id, int32_t type_id, TextSpan offset, int32_t word_id, int32_t sequence_id) {
  ids.push_back(id);
  type_ids.push_back(type_id);
  offsets.push_back(offset);
  word_ids.push_back(word_id);
  sequence_ids.push_back(sequence_id);
}

size_t CodePointCounter::operator()(size_t byte_offset) {
  byte_offset = std::min(byte_offset, text_.size());
  if (byte_offset < byte_) {
    code_point_ -=
        std::min(code_point_, utf8::count_code_points(text_.substr(byte_offset, byte_ - byte_offset)));
    byte_ = byte_offset;
  }
  for (; byte_ < byte_offset; ++code_point_) utf8::next(text_, byte_);
  return code_point_;
}

}  // namespace textlite
