#include "device/tokenize/aligned_text.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::tokenize {

void fail_to_bound_growth() {
  fail(ErrorCode::Damaged, "the tokenizer's steps make a text grow without bounds; export the model again");
}

void AlignedText::assign_original(std::string_view text, size_t offset) {
  clear();
  make_room(text.size());
  for (size_t position = 0; position < text.size();) {
    const auto begin = static_cast<uint32_t>(offset + position);
    const char32_t character = utf8::next(text, position);
    append(character, {begin, static_cast<uint32_t>(offset + position)});
  }
}

void AlignedText::append(AlignedView text) {
  make_room(text.size());
  std::copy_n(text.text.data(), text.size(), bytes_.data() + size_);
  std::copy_n(text.origins, text.size(), origins_.data() + size_);
  size_ += text.size();
}

void AlignedText::append(std::string_view text, TextSpan origin) {
  make_room(text.size());
  for (const char byte : text) {
    bytes_[size_] = byte;
    origins_[size_++] = origin;
  }
}

void AlignedText::append(std::span<const Replacement> replacements, AlignedView old_text) {
  size_t position = 0;
  for (const Replacement& replacement : replacements) {
    const bool inserted = replacement.consumed == 0 || position == old_text.size();
    append(replacement.character, old_text.origins[inserted && position > 0 ? position - 1 : position]);
    for (int i = 0; i < replacement.consumed && position < old_text.size(); ++i) {
      utf8::next(old_text.text, position);
    }
  }
}

void AlignedText::append_beyond_ascii(char32_t character, TextSpan origin) {
  std::string encoded;
  utf8::append(encoded, character);
  append(encoded, origin);
}

void AlignedText::grow(size_t size) {
  if (size > limit_) fail_to_bound_growth();
  size = std::min(limit_, std::max({size, 2 * bytes_.size(), size_t{128}}));
  bytes_.resize(size);
  origins_.resize(size);
}

}  // namespace textlite::tokenize
