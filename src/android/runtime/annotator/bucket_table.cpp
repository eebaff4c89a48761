#include "android/runtime/annotator/bucket_table.h"

#include "device/base/error.h"
#include "device/tflite/reader.h"

namespace textlite::android {

Bytes inner_file(const Bytes& file, const flatbuffers::Vector<uint8_t>* field) {
  const std::span<const uint8_t> bytes = bytes_of(field);
  if (bytes.empty()) fail(ErrorCode::Damaged, "it is missing");
  return file.slice(bytes.data(), bytes.size());
}

BucketTable::BucketTable(const Bytes& file, const wire::AnnotatorRoot& root) {
  const ModelFile model = read_tflite(inner_file(file, root.embedding_file()));
  const std::vector<Tensor>& tensors = model.graphs.at(0).tensors;
  if (tensors.size() != 2 || tensors[0].type != DType::UInt8 || tensors[0].shape.rank() != 2 ||
      tensors[1].type != DType::Float32 || tensors[1].shape != Shape{tensors[0].shape[0], 1}) {
    fail(ErrorCode::Damaged, "it must be two tensors: rows of bytes, and a float scale for each row");
  }
  values_ = tensors[0].data;
  scales_ = tensors[1].data;
  const wire::FeatureOptions& options = or_empty(root.classification_features());
  matrix_ = {.type = ngrams::MatrixType::Packed,
             .rows = tensors[0].shape[0],
             .columns = options.embedding_width(),
             .bits = options.embedding_bits(),
             .data = values_.view(),
             .scales = scales_.view()};
  ngrams::validate(matrix_);

  const wire::StoredMask& mask = or_empty(root.pruning_mask());
  if (mask.enabled())
    mask_.emplace(numbers_of(mask.words()), mask.buckets(), mask.shared_row(), matrix_.rows);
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
