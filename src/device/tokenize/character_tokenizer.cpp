#include "device/tokenize/character_tokenizer.h"

#include <algorithm>

#include "device/base/utf8.h"

namespace textlite {

std::shared_ptr<const CharacterTokenizer> CharacterTokenizer::of(const tokenize::SentencePieceModel& model) {
  if (model.pieces.size() > UINT16_MAX || model.byte_fallback || !model.adds_prefix ||
      !model.squeezes_spaces || !model.marks_spaces) {
    return nullptr;
  }
  auto tokenizer = std::make_shared<CharacterTokenizer>(model.character_map);
  return tokenizer->read_pieces(model) && tokenizer->read_ascii_rules() ? tokenizer : nullptr;
}

bool CharacterTokenizer::read_pieces(const tokenize::SentencePieceModel& model) {
  using PieceType = tokenize::SentencePieceModel::PieceType;
  constexpr char32_t kSpaceMarkCode = 0x2581;
  for (int32_t id = 0; id < std::ssize(model.pieces); ++id) {
    const auto& piece = model.pieces[id];
    if (piece.text == "[CLS]") opening_id_ = id;
    if (piece.text == "[SEP]") closing_id_ = id;
    if (piece.type == PieceType::Unknown) unknown_id_ = id;
    if (piece.type == PieceType::Unknown || piece.type == PieceType::Control) continue;
    size_t end = 0;
    const char32_t c = utf8::next(piece.text, end);
    if (piece.type != PieceType::Normal || end < piece.text.size() || id == 0) return false;
    ids_.resize(std::max<size_t>(ids_.size(), c + 1));
    ids_[c] = static_cast<uint16_t>(id);
  }
  // `encode` counts on these two coming before the characters.
  space_id_ = id_of(kSpaceMarkCode);
  if (opening_id_ == 0 || closing_id_ == 0 || unknown_id_ == 0 || space_id_ != unknown_id_ + 1) return false;
  ids_[' '] = static_cast<uint16_t>(space_id_);
  return std::ranges::none_of(ids_, [&](int32_t id) { return id > 0 && id < space_id_; });
}

bool CharacterTokenizer::read_ascii_rules() {
  const tokenize::Trie& trie = map_.trie();
  for (int byte = 1; byte < 0x80; ++byte) {
    const char lower = static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
    std::string_view mapped(&lower, 1);
    if (tokenize::Trie::Node node = trie.root(); trie.follow(node, mapped)) {
      if (trie.value(node) < 0) return false;  // it starts a longer rule
      mapped = map_.replacement(trie.value(node));
    }
    if (mapped.size() == 1) {
      byte_ids_[byte] = static_cast<uint16_t>(id_of(static_cast<uint8_t>(mapped[0])));
    } else if (lower != byte) {
      return false;
    }
  }
  return true;
}

bool CharacterTokenizer::encode(std::string_view text, size_t limit, std::vector<int32_t>& ids) const {
  constexpr size_t kSlack = 16;
  // With one id past the limit, it is clear that the text was cut even if it ends in a space.
  const size_t most = std::min<size_t>(limit, INT32_MAX) + 1;
  ids.resize(std::min(text.size(), most) + kSlack);
  ids[0] = opening_id_;
  ids[1] = space_id_;
  size_t count = 2;
  int32_t last = space_id_;
  // A run of spaces is one id, and so is a run of unknown characters.
  const auto add = [&count, &last, space = space_id_](int32_t* to, int32_t id) {
    to[count] = id;
    count += static_cast<size_t>(id != last) | static_cast<size_t>(id > space);
    last = id;
  };
  for (size_t position = 0; position < text.size() && count < most;) {
    if (count + kSlack / 2 > ids.size()) ids.resize(2 * count + kSlack);
    const size_t end = std::min(text.size(), position + (ids.size() - count));
    for (int32_t* const to = ids.data(); position < end; ++position) {
      const int32_t id = byte_ids_[static_cast<uint8_t>(text[position])];
      if (id == 0) break;
      add(to, id);
    }
    if (position == end) continue;

    const size_t begin = position;
    const tokenize::Trie::Match rule = map_.trie().longest_prefix(text.substr(begin));
    if (rule) {
      position += rule.length;
    } else {
      utf8::next(text, position);
    }
    const std::string_view mapped =
        rule ? map_.replacement(rule.value) : text.substr(begin, position - begin);
    if (count + mapped.size() > ids.size()) ids.resize(2 * count + mapped.size());
    for (size_t at = 0; at < mapped.size();) add(ids.data(), id_of(utf8::next(mapped, at)));
  }
  ids.resize(count - (last == space_id_ ? 1 : 0));
  ids.push_back(closing_id_);
  const bool fits = ids.size() <= limit;
  if (!fits) ids.resize(limit);
  return fits;
}

}  // namespace textlite
