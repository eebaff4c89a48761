#pragma once

#include <android_annotator_generated.h>

#include <optional>
#include <span>

#include "android/runtime/wire.h"
#include "device/base/bytes.h"
#include "device/ngrams/matrix.h"
#include "device/ngrams/pruning_mask.h"

namespace textlite::android {

/// The annotator's embedding: a row for each hash bucket, or, once pruned, for some. Threads may share it.
class BucketTable {
 public:
  /// `root` is that of `file`.
  BucketTable(const Bytes& file, const wire::AnnotatorRoot& root);

  const ngrams::Matrix& matrix() const { return matrix_; }
  const std::optional<ngrams::PruningMask>& mask() const { return mask_; }
  int32_t buckets() const { return mask_ ? mask_->buckets() : matrix_.rows; }

  /// Throws ErrorCode::BadInput for a bucket that does not exist.
  int32_t row_of(int32_t bucket) const;

  /// Adds the mean of the buckets' rows to `sum`, which has a value for each column.
  void add_embedding(std::span<const int32_t> buckets, std::span<float> sum) const;

 private:
  Bytes values_;
  Bytes scales_;
  ngrams::Matrix matrix_;
  std::optional<ngrams::PruningMask> mask_;
};

/// One of the .tflite files inside an annotator.
Bytes inner_file(const Bytes& file, const flatbuffers::Vector<uint8_t>* field);

}  // namespace textlite::android
