#include "android/runtime/language/file.h"

#include <zlib.h>

#include "device/base/error.h"

namespace textlite::android {
namespace {

ngrams::Matrix read_matrix(const wire::StoredMatrix* field) {
  const wire::StoredMatrix& stored = or_empty(field);
  if (stored.type() >= std::size(kMatrixTypes)) {
    fail(ErrorCode::Unsupported, "the matrix type {} is not implemented", stored.type());
  }
  ngrams::Matrix matrix{kMatrixTypes[stored.type()], stored.rows(), stored.columns()};
  const bool is_float = matrix.type == ngrams::MatrixType::Float32;
  matrix.data = is_float ? bytes_of(stored.floats()) : bytes_of(stored.quantized());
  if (!is_float && matrix.type != ngrams::MatrixType::BFloat16) matrix.scales = bytes_of(stored.scales());
  return matrix;
}

}  // namespace

uint32_t checksum_of(const wire::LanguageRoot& root) {
  uLong checksum = 0;
  const auto add = [&](std::string_view bytes) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  const auto add_field = [&](std::string_view label, const auto* field) {
    add(label);
    add(field != nullptr ? std::string_view(reinterpret_cast<const char*>(field->Data()), field->size())
                         : "empty");
  };
  add("|Parameters:");
  for (const wire::Parameter* parameter : or_empty(root.parameters())) {
    add_field("|name:", parameter->name());
    add_field("|value:", parameter->value());
  }
  add("|Inputs:");
  for (const wire::NamedInput* input : or_empty(root.inputs())) {
    add_field("|name:", input->name());
    add_field("|type:", input->type());
    add_field("|sub-type:", input->subtype());
    add_field("|data:", input->data_file());
  }
  return checksum;
}

LanguageFile::LanguageFile(const Bytes& file)
    : bytes(file.aligned(kWireAlignment)),
      root(&verified_root<wire::LanguageRoot>(bytes.view(), kLanguageFile)) {
  if (root->checksum() && root->checksum() != checksum_of(*root)) {
    fail(ErrorCode::Damaged, "its checksum is wrong; get the file again");
  }
  for (const wire::NamedInput* input : or_empty(root->inputs())) {
    if (text_of(input->name()) == "language-identifier-network") {
      network = in_context("its network", [&] {
        return &verified_root<wire::LanguageNetwork>(bytes_of(input->data_file()), kLanguageNetworkFile);
      });
      return;
    }
    ++network_input;
  }
  fail(ErrorCode::Damaged, "it has no language-identifier-network");
}

Parameters LanguageFile::read_parameters() const {
  Parameters parameters;
  for (const wire::Parameter* parameter : or_empty(root->parameters())) {
    parameters.set(text_of(parameter->name()), text_of(parameter->value()));
  }
  return parameters;
}

ngrams::Network LanguageFile::read_network() const {
  std::vector<ngrams::EmbeddingTable> tables;
  for (const wire::StoredEmbedding* table : or_empty(network->embeddings())) {
    const ngrams::Matrix matrix = read_matrix(table->matrix());
    if (matrix.type == ngrams::MatrixType::BFloat16) {
      fail(ErrorCode::Damaged, "embedding {} is bfloat16, which is for layers only", tables.size());
    }
    tables.push_back({matrix, table->features()});
  }
  std::vector<ngrams::DenseLayer> layers;
  for (const wire::StoredLayer* layer : or_empty(network->layers())) {
    layers.push_back({read_matrix(layer->weights()), read_matrix(layer->bias())});
  }
  return {std::move(tables), std::move(layers)};
}

}  // namespace textlite::android
