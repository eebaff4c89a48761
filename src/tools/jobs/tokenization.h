#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/reporter.h"
#include "device/tasks/model_tokenizer.h"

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

struct TokenizedText {
  std::vector<int32_t> ids;
  /// They last as long as the tokenizer.
  std::vector<std::string_view> tokens;
  /// In code points, of the text that each token came from.
  std::vector<TextSpan> offsets;
  std::vector<int32_t> type_ids;
  bool truncated = false;
};

TokenizedText tokenize_text(const ModelTokenizer& tokenizer, std::string_view text,
                            const std::optional<std::string>& pair);

}  // namespace textlite::jobs
