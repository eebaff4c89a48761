#include "tools/train/design.h"

#include "device/base/error.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {

Rows rows_to_check(const Corpus& corpus) {
  constexpr size_t kRowsChecked = 32;
  Rows rows;
  for (size_t row = 0; row < corpus.texts.size(); row += corpus.texts.size() / kRowsChecked + 1)
    rows.push_back(row);
  return rows;
}

Sizer::Sizer(Target& target, const Objective& objective, int64_t max_bytes,
             mediapipe::AppDescription description)
    : target_(target), objective_(objective), max_bytes_(max_bytes), description_(std::move(description)) {}

std::shared_ptr<const Features> Sizer::features_within(const Design& design, int64_t table_bytes) {
  return target_.features(
      {design.ngrams, table_bytes, design.fit.width / design.block, design.pruned, design.table_share});
}

int64_t Sizer::file_bytes(const Design& design, std::shared_ptr<const Features> features) const {
  const Network blank =
      Network::blank(std::move(features), design.fit.width, design.block, objective_.corpus().label_count());
  return static_cast<int64_t>(tflite_size(model_file_of(blank, objective_, description_)));
}

int64_t Sizer::least_bytes(const Design& design) {
  constexpr int64_t kAlignmentSlack = 512;
  return file_bytes(design, features_within(design, 0)) + kAlignmentSlack;
}

std::shared_ptr<const Features> Sizer::features(const Design& design) {
  if (design.block > design.fit.width) return nullptr;
  const int64_t table_bytes = max_bytes_ - least_bytes(design);
  return table_bytes < 0 ? nullptr : features_within(design, table_bytes);
}

Design Sizer::narrowed(Design design, bool may_change_block) {
  while (least_bytes(design) > max_bytes_ / 2) {
    if (design.fit.width > 4) {
      design.fit.width /= 2;
    } else if (may_change_block && design.block > 1) {
      design.block = 1;  // its codebook is the smallest
    } else {
      break;
    }
  }
  if (least_bytes(design) > max_bytes_) {
    fail(ErrorCode::BadInput,
         "no model of these {} labels fits in {} bytes; give a --max-size of at least {}kB, or more for a "
         "good one",
         objective_.corpus().label_count(), max_bytes_, least_bytes(design) / 1000 + 1);
  }
  return design;
}

}  // namespace textlite::train
