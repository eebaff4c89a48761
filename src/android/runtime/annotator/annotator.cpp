#include "android/runtime/annotator/annotator.h"

#include <bit>

#include "android/runtime/annotator/chunker.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/annotator/file.h"
#include "android/runtime/layout.h"
#include "android/runtime/rules/rules.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

namespace annotator_field {
enum SelectionOptions { kHidesChunks = 3 };
enum ConflictOptions { kPrefersLongest };
}  // namespace annotator_field

template <typename Part, typename... Arguments>
std::unique_ptr<const Part> load_part(std::string_view name, const Arguments&... arguments) {
  return in_context(name, [&] { return std::make_unique<const Part>(arguments...); });
}

}  // namespace

Annotator::Annotator(Bytes file, UseRules use_rules) : file_(std::move(file)) {
  const FlatTable root = check_layout(kAnnotatorFile, file_.view()).root;
  const FlatTable triggering = root.table(annotator_file::kTriggering);
  modes_ = {root.integer(annotator_file::kModes, Modes::kAll)};
  network_modes_ = {triggering ? triggering.integer(annotator_file::kNetworkModes, Modes::kAll) & Modes::kAll
                               : 0};
  other_priority_ = triggering.real(annotator_file::kOtherPriority, -1000);
  prefers_longest_ = root.table(annotator_file::kConflictOptions).flag(annotator_field::kPrefersLongest);
  snaps_white_space_ = root.flag(annotator_file::kSnapsWhiteSpace, true);
  hides_selected_chunks_ = root.table(annotator_file::kSelectionOptions).flag(annotator_field::kHidesChunks);
  for (int mode = 0; mode < hidden_labels_.size(); ++mode) {
    hidden_labels_[mode] = root.table(annotator_file::kHiddenLabels).texts(mode);
    std::ranges::sort(hidden_labels_[mode]);
  }

  if (network_modes_.bits != 0) {
    table_ = load_part<BucketTable>("the embedding table", file_, root);
    classifier_ = load_part<SpanClassifier>("the classification network", file_, root, *table_);
  }
  if (network_modes_.has(Mode::Annotate) || network_modes_.has(Mode::Select)) {
    chunker_ = load_part<Chunker>("the selection network", file_, root, *table_);
  }
  // Android compares this threshold with a score that is always 1.
  if (triggering.real(annotator_file::kLeastScore) > 1)
    network_modes_.bits &= ~static_cast<int>(Mode::Annotate);
  if (use_rules == UseRules::Yes) rules_ = std::make_unique<const Rules>(root);
}

Annotator::~Annotator() = default;

bool Annotator::hides(Mode mode, std::string_view label) const {
  return std::ranges::binary_search(hidden_labels_[std::countr_zero(static_cast<unsigned>(mode))], label);
}

std::vector<Entity> Annotator::resolve_conflicts(std::vector<Entity> candidates) const {
  std::ranges::stable_sort(candidates, std::greater(), [&](const Entity& entity) {
    return std::pair(entity.label == kOther ? other_priority_ : entity.priority,
                     prefers_longest_ ? entity.span.size() : 0);
  });
  return without_overlaps(std::move(candidates));
}

}  // namespace textlite::android
