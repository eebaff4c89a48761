#include "device/tasks/tags.h"

#include <cctype>

namespace textlite {
namespace {

/// The letter before the type, in capitals, or NUL where there is none.
char prefix_of_tag(std::string_view tag) {
  if (tag.size() < 3 || (tag[1] != '-' && tag[1] != '_')) return '\0';
  const auto letter = static_cast<char>(std::toupper(static_cast<unsigned char>(tag[0])));
  return std::string_view("BIESLU").find(letter) == std::string_view::npos ? '\0' : letter;
}

}  // namespace

std::string_view type_of_tag(std::string_view tag) {
  if (tag == "O" || tag == "o") return {};
  return prefix_of_tag(tag) == '\0' ? tag : tag.substr(2);
}

std::vector<TagGroup> group_tags(std::span<const std::string_view> tags) {
  std::vector<TagGroup> groups;
  bool is_open = false;
  for (size_t index = 0; index < tags.size(); ++index) {
    const std::string_view type = type_of_tag(tags[index]);
    const char prefix = prefix_of_tag(tags[index]);
    const bool stands_alone = prefix == 'S' || prefix == 'U';
    if (is_open && groups.back().type == type && prefix != 'B' && !stands_alone) {
      groups.back().end = index + 1;
    } else if (!type.empty()) {
      groups.push_back({type, index, index + 1});
    }
    is_open = !type.empty() && !stands_alone && prefix != 'E' && prefix != 'L';
  }
  return groups;
}

}  // namespace textlite
