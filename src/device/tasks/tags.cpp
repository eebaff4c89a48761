#include "device/tasks/tags.h"

#include <algorithm>
#include <optional>

namespace textlite {
namespace {

bool is_outside(std::string_view label) { return label == "O" || label == "o"; }

std::optional<EntityTag> tag_with_letter(char letter, std::string_view type) {
  const auto is_among = [&](std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
  };
  if (!is_among("BIMELSUWbimelsuw")) return std::nullopt;
  return EntityTag{type, is_among("BSUWbsuw"), is_among("ELSUWelsuw")};
}

bool parts_letter_from_type(char c) { return c == '-' || c == '_'; }

std::optional<EntityTag> prefixed_tag(std::string_view label) {
  if (label.size() < 3 || !parts_letter_from_type(label[1])) return std::nullopt;
  return tag_with_letter(label[0], label.substr(2));
}

std::optional<EntityTag> suffixed_tag(std::string_view label) {
  if (label.size() < 3 || !parts_letter_from_type(label[label.size() - 2])) return std::nullopt;
  return tag_with_letter(label.back(), label.substr(0, label.size() - 2));
}

std::optional<EntityTag> untyped_tag(std::string_view label) {
  return label.size() == 1 ? tag_with_letter(label[0], "ENTITY") : std::nullopt;
}

std::optional<EntityTag> plain_tag(std::string_view label) { return EntityTag{label}; }

}  // namespace

std::vector<EntityTag> parse_tags(std::span<const std::string> labels) {
  // Some label sets list the tokenizer's own tokens too, such as "[CLS]" and "<pad>".
  const auto tag_count = std::ranges::count_if(labels, [](const std::string& label) {
    return !is_outside(label) && !label.starts_with('[') && !label.starts_with('<');
  });
  auto* parse = plain_tag;
  for (auto* scheme : {untyped_tag, suffixed_tag, prefixed_tag}) {
    const auto fits = [&](const std::string& label) { return scheme(label).has_value(); };
    if (2 * std::ranges::count_if(labels, fits) > tag_count) parse = scheme;
  }
  std::vector<EntityTag> tags;
  tags.reserve(labels.size());
  for (const std::string& label : labels)
    tags.push_back(is_outside(label) ? EntityTag{} : parse(label).value_or(EntityTag{label}));
  return tags;
}

std::vector<TagGroup> group_tags(std::span<const EntityTag> tags) {
  std::vector<TagGroup> groups;
  for (size_t index = 0; index < tags.size(); ++index) {
    const EntityTag& tag = tags[index];
    if (tag.type.empty()) continue;
    if (index > 0 && tags[index - 1].type == tag.type && !tags[index - 1].ends && !tag.begins) {
      groups.back().end = index + 1;
    } else {
      groups.push_back({tag.type, index, index + 1});
    }
  }
  return groups;
}

}  // namespace textlite
