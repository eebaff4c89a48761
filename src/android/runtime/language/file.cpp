#include "android/runtime/language/file.h"

#include <zlib.h>

#include "android/runtime/layout.h"
#include "device/base/error.h"

namespace textlite::android::language_file {
namespace {

ngrams::Matrix read_matrix(const FlatTable& table) {
  const auto type_number = table.number<uint8_t>(kType);
  if (type_number >= std::size(kMatrixTypes)) {
    fail(ErrorCode::Unsupported, "the matrix type {} is not implemented", type_number);
  }
  ngrams::Matrix matrix{kMatrixTypes[type_number], table.integer(kRows), table.integer(kColumns)};
  const bool is_float = matrix.type == ngrams::MatrixType::Float32;
  matrix.data = is_float ? table.vector_bytes(kFloats, sizeof(float)) : table.vector_bytes(kQuantized);
  if (!is_float && matrix.type != ngrams::MatrixType::BFloat16) {
    matrix.scales = table.vector_bytes(kScales, sizeof(uint16_t));
  }
  return matrix;
}

}  // namespace

uint32_t checksum_of(const FlatTable& root) {
  uLong checksum = 0;
  const auto add = [&](std::string_view bytes) {
    if (!bytes.empty())
      checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  const auto add_fields = [&](int list, std::initializer_list<std::string_view> labels) {
    for (const FlatTable& table : root.tables(list)) {
      int field = 0;
      for (const std::string_view label : labels) {
        add(label);
        add(table.has(field) ? table.text(field) : "empty");
        ++field;
      }
    }
  };
  add("|Parameters:");
  add_fields(kParameters, {"|name:", "|value:"});
  add("|Inputs:");
  add_fields(kInputs, {"|name:", "|type:", "|sub-type:", "|data:"});
  return checksum;
}

FlatTable open(std::span<const uint8_t> file) {
  const FlatTable root = check_layout(kLanguageFile, file).root;
  if (root.has(kChecksum) && root.number<uint32_t>(kChecksum) != checksum_of(root)) {
    fail(ErrorCode::Damaged, "its checksum is wrong; get the file again");
  }
  return root;
}

Parameters read_parameters(const FlatTable& root) {
  Parameters parameters;
  for (const FlatTable& parameter : root.tables(kParameters)) {
    parameters.set(parameter.text(kParameterName), parameter.text(kParameterValue));
  }
  return parameters;
}

size_t network_input(const FlatTable& root) {
  const std::vector<FlatTable> inputs = root.tables(kInputs);
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].text(kInputName) == "language-identifier-network") return index;
  }
  fail(ErrorCode::Damaged, "it has no language-identifier-network");
}

ngrams::Network read_network(const FlatTable& root) {
  const std::span<const uint8_t> bytes = root.tables(kInputs)[network_input(root)].vector_bytes(kInputData);
  const FlatTable network =
      in_context("its network", [&] { return check_layout(kLanguageNetworkFile, bytes).root; });
  std::vector<ngrams::EmbeddingTable> tables;
  for (const FlatTable& table : network.tables(kEmbeddings)) {
    const ngrams::Matrix matrix = read_matrix(table.table(kEmbeddingMatrix));
    if (matrix.type == ngrams::MatrixType::BFloat16) {
      fail(ErrorCode::Damaged, "embedding {} is bfloat16, which is for layers only", tables.size());
    }
    tables.push_back({matrix, table.integer(kEmbeddingFeatures)});
  }
  std::vector<ngrams::DenseLayer> layers;
  for (const FlatTable& layer : network.tables(kLayers)) {
    layers.push_back({read_matrix(layer.table(kLayerWeights)), read_matrix(layer.table(kLayerBias))});
  }
  return {std::move(tables), std::move(layers)};
}

}  // namespace textlite::android::language_file
