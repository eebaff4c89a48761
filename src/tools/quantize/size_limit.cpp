#include "tools/quantize/size_limit.h"

#include <algorithm>

#include "device/base/error.h"
#include "tools/mediapipe/support.h"
#include "tools/quantize/trim_vocabulary.h"
#include "tools/quantize/weight_only.h"
#include "tools/write/tflite_writer.h"

namespace textlite::quantize {

VocabularySize largest_vocabulary(size_t most, int64_t budget, FunctionRef<VocabularySize(size_t)> measure) {
  const VocabularySize least = measure(0);
  if (least.bytes > budget) return least;
  // The bytes grow nearly in step with the tokens, so the first guess or two fit.
  VocabularySize tried = measure(most);
  for (double caution = 0.998; tried.bytes > budget; caution *= caution) {
    const double share =
        static_cast<double>(budget - least.bytes) / static_cast<double>(tried.bytes - least.bytes);
    const auto more = static_cast<size_t>(caution * share * static_cast<double>(tried.tokens - least.tokens));
    tried = more == 0 ? least : measure(least.tokens + more);
  }
  return tried;
}

SizeChoice choose_for_size(const ModelFile& model, const QuantizationOptions& options, const RowSplit& rows,
                           Reporter& reporter) {
  const int64_t budget = options.max_bytes.value_or(INT64_MAX);
  const bool trims = !options.trim_vocabulary.empty();
  const auto measure = [&](Mode mode, std::optional<size_t> tokens) {
    reporter.poll();
    Reporter silent;
    std::optional<TrimmedModel> trimmed;
    if (trims) trimmed = trim_vocabulary(model, rows.corpus, rows.held_out_corpus, tokens);
    ModelFile file = trimmed ? trimmed->model : model;
    if (mode != Mode::None)
      file = quantize_weights(file, {.mode = mode, .threads = options.threads}, {}, silent);
    if (trimmed) trimmed->finish(file);
    mediapipe::add_support(file, options.targets_mediapipe);
    return VocabularySize{tokens.value_or(0), trimmed ? trimmed->tokens : 0,
                          static_cast<int64_t>(tflite_size(file))};
  };

  std::vector<Mode> modes = {options.mode};
  if (options.mode == Mode::None) modes = {Mode::None, Mode::Fp16, Mode::Int8Dynamic, Mode::Int4};
  VocabularySize size;
  int64_t smallest = INT64_MAX;
  for (const Mode mode : modes) {
    size = measure(mode, {});
    if (size.bytes <= budget) return {mode};
    smallest = std::min(smallest, size.bytes);
  }
  if (trims) {
    size =
        largest_vocabulary(size.tokens, budget, [&](size_t tokens) { return measure(modes.back(), tokens); });
    if (size.bytes <= budget) return {modes.back(), size.asked};
  }
  fail(ErrorCode::BadInput, "the model does not fit in {} bytes; give a --max-size of at least {}kB{}{}",
       budget, std::min(smallest, size.bytes) / 1000 + 1,
       options.mode == Mode::None ? "" : ", leave out --quantize",
       trims ? ", or train a smaller one with --teacher" : ", or add --trim-vocabulary FILE");
}

}  // namespace textlite::quantize
