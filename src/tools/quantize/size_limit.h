#pragma once

#include "device/base/function_ref.h"
#include "tools/quantize/input_set.h"

// Meeting --max-size.

namespace textlite::quantize {

struct VocabularySize {
  /// What `trim_vocabulary` was given, and what it kept.
  size_t asked = 0;
  size_t tokens = 0;
  /// Of the finished file.
  int64_t bytes = 0;
};

/// Nearly the largest vocabulary, of up to `most` tokens, whose file fits the budget. If none does, the
/// smallest.
VocabularySize largest_vocabulary(size_t most, int64_t budget,
                                  FunctionRef<VocabularySize(size_t tokens)> measure);

struct SizeChoice {
  Mode mode = Mode::None;
  /// Absent, the vocabulary is trimmed as usual, or not at all.
  std::optional<size_t> tokens;
};

/// The most exact mode whose file fits `options.max_bytes`, unless one is given. If none does, and there is a
/// corpus to trim to, also how many tokens do. Throws, naming the smallest size, if nothing fits.
SizeChoice choose_for_size(const ModelFile& model, const QuantizationOptions& options, const RowSplit& rows,
                           Reporter& reporter);

}  // namespace textlite::quantize
