#include "android/tools/annotator.h"

#include <algorithm>
#include <cmath>

#include "android/runtime/annotator/file.h"
#include "android/tools/flat_tree.h"
#include "android/tools/matrix_encoder.h"
#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "tools/write/tflite_writer.h"

namespace textlite::quantize {
namespace {

namespace annotator_file = android::annotator_file;

/// Android counts a mask's bits in 16.
constexpr size_t kMostMaskedRows = 65535;

double squared_length(const std::vector<float>& values) {
  double sum = 0;
  for (const float value : values) sum += double{value} * value;
  return sum;
}

/// The buckets that keep a row of their own, in order. A row is worth the squared error that its loss would
/// bring to typical text. Each counts as used once more than it was seen, since a sample misses many.
std::vector<int32_t> buckets_to_keep(const android::BucketTable& table, const TableChanges& changes) {
  std::vector<int32_t> buckets;
  std::vector<double> worth(table.buckets());
  for (int32_t bucket = 0; bucket < table.buckets(); ++bucket) {
    if (table.mask() && !table.mask()->keeps(bucket)) continue;
    buckets.push_back(bucket);
    const uint64_t uses = changes.bucket_uses.empty() ? 0 : changes.bucket_uses.at(bucket);
    worth[bucket] = (1.0 + uses) * squared_length(values_of_row(table.matrix(), table.row_of(bucket)));
  }
  std::ranges::stable_sort(buckets, std::greater(), [&](int32_t bucket) { return worth[bucket]; });
  buckets.resize(std::lround(buckets.size() * (1 - changes.prune)));
  if (buckets.size() > kMostMaskedRows) {
    fail(ErrorCode::BadInput, "{} rows would stay, but Android's mask holds {}; prune more", buckets.size(),
         kMostMaskedRows);
  }
  std::ranges::sort(buckets);
  return buckets;
}

std::vector<float> mean_of_other_buckets(const android::BucketTable& table,
                                         const std::vector<int32_t>& kept) {
  std::vector<int32_t> others;
  for (int32_t bucket = 0; bucket < table.buckets(); ++bucket) {
    if (!std::ranges::binary_search(kept, bucket)) others.push_back(bucket);
  }
  std::vector<float> mean(table.matrix().columns);
  table.add_embedding(others, mean);
  return mean;
}

void write_mask(const std::vector<int32_t>& kept, int32_t buckets, FlatTree& mask) {
  std::vector<uint64_t> words((int64_t{buckets} + 63) / 64);
  for (const int32_t bucket : kept) words[bucket / 64] |= uint64_t{1} << bucket % 64;
  mask.set_number(annotator_file::kMaskEnabled, true);
  mask.set_bytes(annotator_file::kMaskWords, Bytes::own(std::move(words)).view());
  mask.set_number(annotator_file::kMaskBuckets, buckets);
  mask.set_number(annotator_file::kMaskSharedRow, static_cast<int32_t>(kept.size()));
}

Bytes table_file_with(const Bytes& old_table_file, const ngrams::Matrix& matrix) {
  ModelFile model = read_tflite(old_table_file);
  std::vector<Tensor>& tensors = model.graphs[0].tensors;
  tensors[0].shape = {matrix.rows, static_cast<int32_t>(matrix.row_bytes())};
  tensors[0].data = Bytes::copy(as_text(matrix.data));
  tensors[1].shape = {matrix.rows, 1};
  tensors[1].data = Bytes::copy(as_text(matrix.scales));
  return tflite_bytes(model);
}

}  // namespace

Bytes rewrite_annotator(const Bytes& file, const android::BucketTable& table, const TableChanges& changes) {
  const FlatTable root = android::check_layout(android::kAnnotatorFile, file.view()).root;
  FlatTree tree(root, android::kAnnotatorFile.root);
  const ngrams::Matrix& source = table.matrix();
  const int32_t bits = changes.bits.value_or(source.bits);
  MatrixEncoder encoder(ngrams::MatrixType::Packed, source.columns, bits);
  if (changes.prune > 0) {
    const std::vector<int32_t> kept = buckets_to_keep(table, changes);
    for (const int32_t bucket : kept) encoder.add_row_of(source, table.row_of(bucket));
    encoder.add_row(mean_of_other_buckets(table, kept));
    write_mask(kept, table.buckets(), tree.table(annotator_file::kPruningMask));
  } else {
    for (int32_t row = 0; row < source.rows; ++row) encoder.add_row_of(source, row);
  }

  const Bytes old_table_file = android::inner_file(file, root, annotator_file::kEmbeddingTable);
  tree.set_bytes(annotator_file::kEmbeddingTable, table_file_with(old_table_file, encoder.matrix()).view());
  for (const int features : {annotator_file::kSelectionFeatures, annotator_file::kClassificationFeatures}) {
    if (bits != source.bits && root.has(features))
      tree.table(features).set_number(annotator_file::kEmbeddingBits, bits);
  }
  return tree.file_bytes(android::kAnnotatorFile.identifier);
}

}  // namespace textlite::quantize
