#include "tools/train/hyperparameters.h"

#include "device/base/error.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {

SizeBudget::SizeBudget(Target& target, const Objective& objective, int64_t max_bytes,
                       mediapipe::AppDescription description)
    : target_(target), objective_(objective), max_bytes_(max_bytes), description_(std::move(description)) {}

std::shared_ptr<const Features> SizeBudget::features_within(const Hyperparameters& settings,
                                                            int64_t table_bytes) {
  return target_.features({settings.ngrams, table_bytes, settings.fit.width / settings.block, settings.pruned,
                           settings.table_share});
}

int64_t SizeBudget::file_bytes(const Hyperparameters& settings,
                               std::shared_ptr<const Features> features) const {
  const NGramClassifier blank = NGramClassifier::blank(std::move(features), settings.fit.width,
                                                       settings.block, objective_.corpus().label_count());
  return static_cast<int64_t>(tflite_size(model_file_of(blank, objective_, description_)));
}

int64_t SizeBudget::least_bytes(const Hyperparameters& settings) {
  constexpr int64_t kAlignmentSlack = 512;
  return file_bytes(settings, features_within(settings, 0)) + kAlignmentSlack;
}

std::shared_ptr<const Features> SizeBudget::features(const Hyperparameters& settings) {
  if (settings.block > settings.fit.width) return nullptr;
  const int64_t table_bytes = max_bytes_ - least_bytes(settings);
  return table_bytes < 0 ? nullptr : features_within(settings, table_bytes);
}

Hyperparameters SizeBudget::narrowed(Hyperparameters settings, bool may_change_block) {
  while (least_bytes(settings) > max_bytes_ / 2) {
    if (settings.fit.width > 4) {
      settings.fit.width /= 2;
    } else if (may_change_block && settings.block > 1) {
      settings.block = 1;  // its codebook is the smallest
    } else {
      break;
    }
  }
  if (least_bytes(settings) > max_bytes_) {
    fail(ErrorCode::BadInput,
         "no model of these {} labels fits in {} bytes; give a --max-size of at least {}kB, or more for a "
         "good one",
         objective_.corpus().label_count(), max_bytes_, least_bytes(settings) / 1000 + 1);
  }
  return settings;
}

}  // namespace textlite::train
