#include "android/runtime/annotator/entity.h"

#include <map>

namespace textlite::android {

std::vector<Entity> without_overlaps(std::vector<Entity> best_first) {
  std::vector<Entity> kept;
  std::map<int32_t, Span> taken_by_end;
  for (Entity& entity : best_first) {
    const auto next = taken_by_end.upper_bound(entity.span.start);
    if (next != taken_by_end.end() && next->second.overlaps(entity.span)) continue;
    taken_by_end.emplace(entity.span.end, entity.span);
    kept.push_back(std::move(entity));
  }
  return kept;
}

}  // namespace textlite::android
