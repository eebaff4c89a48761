#include "android/tools/rewrite.h"

#include <algorithm>
#include <cmath>

#include "android/runtime/language/file.h"
#include "android/tools/flat_tree.h"
#include "android/tools/matrix_encoder.h"
#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/tflite/reader.h"
#include "tools/write/tflite_writer.h"

namespace textlite::android {
namespace {

void convert_matrix(const ngrams::Matrix& source, ngrams::MatrixType type, FlatTree& target) {
  if (type == ngrams::MatrixType::Uint4 && source.columns % 2 != 0) type = ngrams::MatrixType::Uint8;
  if (type == source.type) return;
  MatrixEncoder encoder(type, source.columns);
  for (int32_t row = 0; row < source.rows; ++row) encoder.add_row_of(source, row);
  const ngrams::Matrix matrix = encoder.matrix();

  using Stored = wire::StoredMatrix;
  for (const auto field : {Stored::VT_FLOATS, Stored::VT_QUANTIZED, Stored::VT_SCALES}) target.remove(field);
  target.set_number<uint8_t>(Stored::VT_TYPE, std::ranges::find(kMatrixTypes, type) - kMatrixTypes);
  target.set_bytes(type == ngrams::MatrixType::Float32 ? Stored::VT_FLOATS : Stored::VT_QUANTIZED,
                   matrix.data);
  // Android logs an error for a float embedding that lacks even an empty list of scales.
  if (type != ngrams::MatrixType::BFloat16) target.set_bytes(Stored::VT_SCALES, matrix.scales);
}

Bytes rewrite_language_network(const LanguageFile& file, const LanguageTypes& types) {
  const ngrams::Network network = file.read_network();
  FlatTree tree(file.network);
  for (size_t index = 0; index < network.tables().size(); ++index) {
    const ngrams::Matrix& matrix = network.tables()[index].matrix;
    FlatTree& embedding = tree.tables(wire::LanguageNetwork::VT_EMBEDDINGS)[index];
    convert_matrix(matrix, types.embeddings.value_or(matrix.type),
                   embedding.table(wire::StoredEmbedding::VT_MATRIX));
  }
  for (size_t index = 0; index < network.layers().size(); ++index) {
    FlatTree& layer = tree.tables(wire::LanguageNetwork::VT_LAYERS)[index];
    convert_matrix(network.layers()[index].weights, types.layers, layer.table(wire::StoredLayer::VT_WEIGHTS));
  }
  return tree.file_bytes(kLanguageNetworkFile);
}

/// Android counts a mask's bits in 16.
constexpr size_t kMostMaskedRows = 65535;

/// The buckets that keep a row of their own, in order. A row is worth the squared error that its loss would
/// bring to typical text. Each counts as used once more than it was seen, since a sample misses many.
std::vector<int32_t> buckets_to_keep(const BucketTable& table, const TableChanges& changes) {
  std::vector<int32_t> buckets;
  std::vector<double> worth(table.buckets());
  for (int32_t bucket = 0; bucket < table.buckets(); ++bucket) {
    if (table.mask() && !table.mask()->keeps(bucket)) continue;
    buckets.push_back(bucket);
    const uint64_t uses = changes.bucket_uses.empty() ? 0 : changes.bucket_uses.at(bucket);
    for (const double value : values_of_row(table.matrix(), table.row_of(bucket)))
      worth[bucket] += value * value;
    worth[bucket] *= 1.0 + uses;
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

std::vector<float> mean_of_other_buckets(const BucketTable& table, const std::vector<int32_t>& kept) {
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
  mask.set_number(wire::StoredMask::VT_ENABLED, true);
  mask.set_bytes(wire::StoredMask::VT_WORDS, Bytes::own(std::move(words)).view());
  mask.set_number(wire::StoredMask::VT_BUCKETS, buckets);
  mask.set_number(wire::StoredMask::VT_SHARED_ROW, static_cast<int32_t>(kept.size()));
}

Bytes table_file_with(const Bytes& old_table_file, const ngrams::Matrix& matrix) {
  ModelFile model = read_tflite(old_table_file);
  GraphEditor editor(model.graphs[0]);
  editor.set_constant(0, {matrix.rows, static_cast<int32_t>(matrix.row_bytes())},
                      Bytes(matrix.data, nullptr));
  editor.set_constant(1, {matrix.rows, 1}, Bytes(matrix.scales, nullptr));
  return tflite_bytes(model);
}

}  // namespace

Bytes rewrite_language_identifier(const Bytes& bytes, const LanguageTypes& types) {
  using Root = wire::LanguageRoot;
  const LanguageFile file(bytes);
  FlatTree tree(file.root);
  tree.tables(Root::VT_INPUTS)[file.network_input].set_bytes(wire::NamedInput::VT_DATA_FILE,
                                                             rewrite_language_network(file, types).view());
  if (file.root->checksum()) {
    tree.set_number(Root::VT_CHECKSUM,
                    checksum_of(*flatbuffers::GetRoot<Root>(tree.file_bytes(kLanguageFile).data())));
  }
  return tree.file_bytes(kLanguageFile);
}

Bytes rewrite_annotator(const Bytes& file, const BucketTable& table, const TableChanges& changes) {
  using Root = wire::AnnotatorRoot;
  const Root& root = verified_root<Root>(file.view(), kAnnotatorFile);
  FlatTree tree(&root);
  const ngrams::Matrix& source = table.matrix();
  const int32_t bits = changes.bits.value_or(source.bits);
  MatrixEncoder encoder(ngrams::MatrixType::Packed, source.columns, bits);
  if (changes.prune > 0) {
    const std::vector<int32_t> kept = buckets_to_keep(table, changes);
    for (const int32_t bucket : kept) encoder.add_row_of(source, table.row_of(bucket));
    encoder.add_row(mean_of_other_buckets(table, kept));
    write_mask(kept, table.buckets(), tree.table(Root::VT_PRUNING_MASK));
  } else {
    for (int32_t row = 0; row < source.rows; ++row) encoder.add_row_of(source, row);
  }

  tree.set_bytes(Root::VT_EMBEDDING_FILE,
                 table_file_with(inner_file(file, root.embedding_file()), encoder.matrix()).view());
  for (const auto features : {Root::VT_SELECTION_FEATURES, Root::VT_CLASSIFICATION_FEATURES}) {
    if (bits == source.bits || !flatbuffers::IsFieldPresent(&root, features)) continue;
    tree.table(features).set_number(wire::FeatureOptions::VT_EMBEDDING_BITS, bits);
  }
  return tree.file_bytes(kAnnotatorFile);
}

}  // namespace textlite::android
