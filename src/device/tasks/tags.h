#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace textlite {

/// A run of words that make one entity, end exclusive.
struct TagGroup {
  std::string_view type;
  size_t first = 0;
  size_t end = 0;
};

/// "PER" of "B-PER". A tag with no prefix is its own type; "O" has none.
std::string_view type_of_tag(std::string_view tag);

/// Reads the schemes BIO, BIOES and BILOU, leniently: "I-PER" may begin an entity. Neighbours with the same
/// tag and no prefix make one group. The types point into `tags`.
std::vector<TagGroup> group_tags(std::span<const std::string_view> tags);

}  // namespace textlite
