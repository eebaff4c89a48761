#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace textlite {

/// What a label such as "B-PER" says of a word.
struct EntityTag {
  /// Empty outside any entity.
  std::string_view type;
  bool begins = false;
  bool ends = false;
};

/// Reads BIO, BIOES, BILOU, BMES and BMEWO tags, with the letter first ("B-PER"), last ("PER-B") or alone.
/// Most labels of the set must agree on its place, so that "E_MAIL" among plain types stays one. The types
/// point into `labels`.
std::vector<EntityTag> parse_tags(std::span<const std::string> labels);

/// A run of words that make one entity, end exclusive.
struct TagGroup {
  std::string_view type;
  size_t first = 0;
  size_t end = 0;
};

/// Lenient, as CoNLL's scorer is: "I-PER" may begin an entity.
std::vector<TagGroup> group_tags(std::span<const EntityTag> tags);

}  // namespace textlite
