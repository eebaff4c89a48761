#include "android/tools/language.h"

#include <algorithm>

#include "android/runtime/language/file.h"
#include "android/tools/flat_tree.h"
#include "android/tools/matrix_encoder.h"

namespace textlite::quantize {
namespace {

namespace language_file = android::language_file;

void convert_matrix(const ngrams::Matrix& source, ngrams::MatrixType type, FlatTree& target) {
  if (type == ngrams::MatrixType::Uint4 && source.columns % 2 != 0) type = ngrams::MatrixType::Uint8;
  if (type == source.type) return;
  MatrixEncoder encoder(type, source.columns);
  for (int32_t row = 0; row < source.rows; ++row) encoder.add_row_of(source, row);
  const ngrams::Matrix matrix = encoder.matrix();

  for (const int field : {language_file::kFloats, language_file::kQuantized, language_file::kScales}) {
    target.remove(field);
  }
  const auto& types = language_file::kMatrixTypes;
  target.set_number<uint8_t>(language_file::kType, std::ranges::find(types, type) - types);
  target.set_bytes(type == ngrams::MatrixType::Float32 ? language_file::kFloats : language_file::kQuantized,
                   matrix.data);
  // Android logs an error for a float embedding that lacks even an empty list of scales.
  if (type != ngrams::MatrixType::BFloat16) target.set_bytes(language_file::kScales, matrix.scales);
}

Bytes rewrite_language_network(const ngrams::Network& network, std::span<const uint8_t> file,
                               const LanguageTypes& types) {
  FlatTree tree(FlatTable::root_of(file), android::kLanguageNetworkFile.root);
  for (size_t index = 0; index < network.tables().size(); ++index) {
    const ngrams::Matrix& matrix = network.tables()[index].matrix;
    convert_matrix(matrix, types.embeddings.value_or(matrix.type),
                   tree.tables(language_file::kEmbeddings)[index].table(language_file::kEmbeddingMatrix));
  }
  for (size_t index = 0; index < network.layers().size(); ++index) {
    convert_matrix(network.layers()[index].weights, types.layers,
                   tree.tables(language_file::kLayers)[index].table(language_file::kLayerWeights));
  }
  return tree.file_bytes(android::kLanguageNetworkFile.identifier);
}

}  // namespace

Bytes rewrite_language_identifier(const Bytes& file, const LanguageTypes& types) {
  const FlatTable root = language_file::open(file.view());
  const size_t input = language_file::network_input(root);
  const Bytes network = rewrite_language_network(
      language_file::read_network(root),
      root.tables(language_file::kInputs)[input].vector_bytes(language_file::kInputData), types);

  FlatTree tree(root, android::kLanguageFile.root);
  tree.tables(language_file::kInputs)[input].set_bytes(language_file::kInputData, network.view());
  if (root.has(language_file::kChecksum)) {
    const Bytes draft = tree.file_bytes(android::kLanguageFile.identifier);
    tree.set_number(language_file::kChecksum, language_file::checksum_of(FlatTable::root_of(draft.view())));
  }
  return tree.file_bytes(android::kLanguageFile.identifier);
}

}  // namespace textlite::quantize
