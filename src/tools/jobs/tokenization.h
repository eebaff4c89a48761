#pragma once

#include <optional>
#include <string>

#include "device/tasks/model_tokenizer.h"
#include "tools/io/batches.h"

namespace textlite::jobs {

struct TokenizerOptions {
  /// A .tflite file, a checkpoint's folder, or a name on the hub.
  std::string model;
  /// In place of the model's own limit.
  std::optional<int64_t> sequence_length;
  bool mediapipe_tokenizer = false;
};

ModelTokenizer load_model_tokenizer(const TokenizerOptions& options, Reporter& reporter);

/// The same for a file that is read already. `options.model` is only what messages call it.
ModelTokenizer tokenizer_of_file(const ModelFile& file, const Description& model,
                                 const TokenizerOptions& options);

/// The row's text and its pair. The offsets count code points, of the text that each token came from.
Encoding tokenize_row(const ModelTokenizer& tokenizer, const io::Row& row);

}  // namespace textlite::jobs
