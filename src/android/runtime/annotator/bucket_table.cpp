#include "android/runtime/annotator/bucket_table.h"

#include "android/runtime/annotator/file.h"
#include "device/base/error.h"
#include "device/tflite/reader.h"

namespace textlite::android {

Bytes inner_file(const Bytes& file, const FlatTable& root, int field) {
  const std::span<const uint8_t> bytes = root.vector_bytes(field);
  if (bytes.empty()) fail(ErrorCode::Damaged, "it is missing");
  return file.slice(bytes.data(), bytes.size());
}

BucketTable::BucketTable(const Bytes& file, const FlatTable& root) {
  const ModelFile model = read_tflite(inner_file(file, root, annotator_file::kEmbeddingTable));
  const std::vector<Tensor>& tensors = model.graphs.at(0).tensors;
  if (tensors.size() != 2 || tensors[0].type != DType::UInt8 || tensors[0].shape.rank() != 2 ||
      tensors[1].type != DType::Float32 || tensors[1].shape != Shape{tensors[0].shape[0], 1}) {
    fail(ErrorCode::Damaged, "it must be two tensors: rows of bytes, and a float scale for each row");
  }
  values_ = tensors[0].data;
  scales_ = tensors[1].data;
  const FlatTable options = root.table(annotator_file::kClassificationFeatures);
  matrix_ = {.type = ngrams::MatrixType::Packed,
             .rows = tensors[0].shape[0],
             .columns = options.integer(annotator_file::kEmbeddingWidth),
             .bits = options.integer(annotator_file::kEmbeddingBits, 8),
             .data = values_.view(),
             .scales = scales_.view()};
  ngrams::validate(matrix_);

  const FlatTable mask = root.table(annotator_file::kPruningMask);
  if (mask.flag(annotator_file::kMaskEnabled)) {
    mask_.emplace(mask.numbers<uint64_t>(annotator_file::kMaskWords),
                  mask.integer(annotator_file::kMaskBuckets), mask.integer(annotator_file::kMaskSharedRow),
                  matrix_.rows);
  }
}

int32_t BucketTable::row_of(int32_t bucket) const {
  if (bucket < 0 || bucket >= buckets())
    fail(ErrorCode::BadInput, "no bucket {} among {}", bucket, buckets());
  return mask_ ? mask_->row_of(bucket) : bucket;
}

void BucketTable::add_embedding(std::span<const int32_t> buckets, std::span<float> sum) const {
  std::vector<int32_t> rows;
  rows.reserve(buckets.size());
  for (const int32_t bucket : buckets) rows.push_back(row_of(bucket));
  ngrams::add_mean_of_rows(matrix_, rows, sum);
}

}  // namespace textlite::android
