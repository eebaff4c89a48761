#include "device/tokenize/character_map.h"

#include <utf8proc.h>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/graph/dtype.h"

namespace textlite::tokenize {
namespace {

constexpr size_t kLongestMappedGrapheme = 5;
constexpr size_t kLongestReplacement = 256;

size_t grapheme_end(std::string_view text, size_t position) {
  char32_t last = utf8::next(text, position);
  utf8proc_int32_t state = 0;
  for (size_t next = position; next < text.size(); position = next) {
    const char32_t current = utf8::next(text, next);
    const bool is_plain = last < 0x300 && current < 0x300 && last != '\r';
    if (is_plain || utf8proc_grapheme_break_stateful(last, current, &state)) break;
    last = current;
  }
  return position;
}

}  // namespace

CharacterMap::CharacterMap(const std::string& bytes) {
  if (bytes.empty()) return;
  if (bytes.size() < sizeof(uint32_t) ||
      load_element<uint32_t>(bytes.data()) > bytes.size() - sizeof(uint32_t)) {
    fail(ErrorCode::Damaged, "the tokenizer's character map is cut short; get a whole copy of the file");
  }
  const size_t trie_size = load_element<uint32_t>(bytes.data());
  replacements_ = std::string_view(bytes).substr(sizeof(uint32_t) + trie_size);
  const auto* units = reinterpret_cast<const uint32_t*>(bytes.data()) + 1;
  trie_ = Trie({units, trie_size / sizeof(uint32_t)}, replacements_.size());
}

std::string_view CharacterMap::replacement(int32_t value) const {
  const std::string_view rest = replacements_.substr(value, kLongestReplacement);
  return rest.substr(0, rest.find('\0'));
}

// The shortest key that starts `part` replaces all of it. That loses marks, but it is what the reference
// does.
bool CharacterMap::replace_whole(std::string_view part, std::vector<Replacement>& out) const {
  Trie::Match shortest;
  trie_.for_each_prefix(part, [&](Trie::Match match) { shortest = shortest ? shortest : match; });
  if (!shortest) return false;
  const std::string_view mapped = replacement(shortest.value);
  size_t unconsumed = utf8::count_code_points(part);
  for (size_t position = 0; position < mapped.size();) {
    out.push_back({utf8::next(mapped, position), unconsumed > 0 ? 1 : 0});
    if (unconsumed > 0) --unconsumed;
  }
  if (!out.empty()) out.back().consumed += unconsumed;
  return true;
}

void CharacterMap::map_graphemes(AlignedView text, AlignedText& out) const {
  std::vector<Replacement> replacements;
  replacements.reserve(text.size());
  for (size_t position = 0; position < text.size();) {
    const size_t end = grapheme_end(text.text, position);
    const std::string_view grapheme = text.text.substr(position, end - position);
    position = end;
    if (grapheme.size() <= kLongestMappedGrapheme && replace_whole(grapheme, replacements)) continue;
    for (size_t next = 0; next < grapheme.size();) {
      const size_t begin = next;
      const char32_t character = utf8::next(grapheme, next);
      const bool was_tried = next - begin == grapheme.size();
      if (was_tried || !replace_whole(grapheme.substr(begin, next - begin), replacements)) {
        replacements.push_back({character, 1});
      }
    }
  }
  out.append(replacements, text);
}

void CharacterMap::map_prefixes(AlignedView text, const Trie& kept, AlignedText& out) const {
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const std::string_view rest = text.text.substr(begin);
    if (const Trie::Match symbol = kept.longest_prefix(rest)) {
      position += symbol.length;
      out.append(text.slice(begin, position));
    } else if (const Trie::Match match = trie_.longest_prefix(rest)) {
      position += match.length;
      out.append(replacement(match.value), text.origin_of(begin, position));
    } else {
      utf8::next(text.text, position);
      out.append(text.slice(begin, position));
    }
  }
}

}  // namespace textlite::tokenize
