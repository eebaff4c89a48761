#pragma once

#include <cstdint>
#include <span>

#include "android/runtime/language/parameters.h"
#include "device/base/flat_table.h"
#include "device/ngrams/network.h"

// The contents of a lang_id.model file.

namespace textlite::android::language_file {

// Field numbers.
enum Root { kParameters, kInputs, kChecksum };
enum Parameter { kParameterName, kParameterValue };
enum Input { kInputName, kInputType, kInputSubType, kInputData };
enum Network { kEmbeddings, kLayers };
enum Embedding { kEmbeddingMatrix, kEmbeddingFeatures };
enum Layer { kLayerWeights, kLayerBias };
enum Matrix { kRows, kColumns, kType, kFloats, kQuantized, kScales };

/// By their number in the field kType.
inline constexpr ngrams::MatrixType kMatrixTypes[] = {ngrams::MatrixType::Float32, ngrams::MatrixType::Uint8,
                                                      ngrams::MatrixType::Uint4,
                                                      ngrams::MatrixType::BFloat16};

/// What the field kChecksum must hold, if it is present.
uint32_t checksum_of(const FlatTable& root);

/// Checks the file's layout and checksum.
FlatTable open(std::span<const uint8_t> file);

Parameters read_parameters(const FlatTable& root);

/// Which of the inputs holds the network.
size_t network_input(const FlatTable& root);

/// Its matrices are views of the file.
ngrams::Network read_network(const FlatTable& root);

}  // namespace textlite::android::language_file
