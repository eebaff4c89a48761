#pragma once

#include <android_language_generated.h>

#include "android/runtime/language/parameters.h"
#include "android/runtime/wire.h"
#include "device/base/bytes.h"
#include "device/ngrams/network.h"

namespace textlite::android {

/// By their number in a stored matrix.
inline constexpr ngrams::MatrixType kMatrixTypes[] = {ngrams::MatrixType::Float32, ngrams::MatrixType::Uint8,
                                                      ngrams::MatrixType::Uint4,
                                                      ngrams::MatrixType::BFloat16};

/// What the root's checksum must be, if it has one.
uint32_t checksum_of(const wire::LanguageRoot& root);

/// A lang_id.model whose structure and checksum have been verified.
struct LanguageFile {
  explicit LanguageFile(const Bytes& file);

  /// Both are views of `bytes`.
  Parameters read_parameters() const;
  ngrams::Network read_network() const;

  Bytes bytes;
  const wire::LanguageRoot* root;
  /// Which of the root's inputs holds the network.
  size_t network_input = 0;
  const wire::LanguageNetwork* network = nullptr;
};

}  // namespace textlite::android
