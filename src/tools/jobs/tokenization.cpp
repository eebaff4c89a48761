#include "tools/jobs/tokenization.h"

#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/io/file_system.h"
#include "tools/io/option_checks.h"
#include "tools/mediapipe/vocabulary.h"

namespace textlite::jobs {
namespace {

ModelTokenizer tokenizer_of_checkpoint(const TokenizerOptions& options, Reporter& reporter) {
  const std::optional<LoadedTokenizer> loaded = load_tokenizer(Checkpoint({options.model}, reporter));
  if (!loaded) {
    fail(ErrorCode::BadInput, "{} has no tokenizer; save one there, such as a tokenizer.json", options.model);
  }
  ModelTokenizer tokenizer;
  if (loaded->model_max_length) tokenizer.max_length = *loaded->model_max_length;
  if (options.sequence_length) tokenizer.max_length = *options.sequence_length;
  in_context(options.model, [&] {
    if (options.mediapipe_tokenizer) {
      tokenizer.mediapipe = MediaPipeTokenizer::sentencepiece(mediapipe::sentencepiece_for(loaded->spec));
    } else {
      tokenizer.exact.emplace(serialize_tokenizer(loaded->spec));
    }
  });
  return tokenizer;
}

bool names_model_file(const std::string& name) {
  const io::PathKind kind = io::kind_of(name);
  return kind == io::PathKind::Absent ? name.ends_with(".tflite") : kind != io::PathKind::Folder;
}

}  // namespace

ModelTokenizer tokenizer_of_file(const ModelFile& file, const Description& model,
                                 const TokenizerOptions& options) {
  std::optional<ModelTokenizer> tokenizer = in_context(
      options.model, [&] { return ModelTokenizer::find(file, model, options.mediapipe_tokenizer); });
  if (!tokenizer) {
    fail(ErrorCode::BadInput, "{} holds no tokenizer{}; `textlite inspect` shows what it takes",
         options.model, options.mediapipe_tokenizer ? " that MediaPipe can use" : "");
  }
  if (options.sequence_length) tokenizer->max_length = *options.sequence_length;
  return *std::move(tokenizer);
}

ModelTokenizer load_model_tokenizer(const TokenizerOptions& options, Reporter& reporter) {
  io::require_between("--sequence-length", options.sequence_length, 1, 1 << 24);
  if (!names_model_file(options.model)) return tokenizer_of_checkpoint(options, reporter);
  const ModelFile file = read_tflite_file(options.model);
  return tokenizer_of_file(file, in_context(options.model, [&] { return describe(file); }), options);
}

Encoding tokenize_row(const ModelTokenizer& tokenizer, const io::Row& row) {
  Encoding encoding = io::in_place_of(row, [&] { return tokenizer.encode(row.text, row.pair); });
  CodePointCounter first_counter(row.text);
  CodePointCounter second_counter(row.pair ? std::string_view(*row.pair) : std::string_view());
  for (size_t i = 0; i < encoding.size(); ++i) {
    if (encoding.sequence_ids[i] == Encoding::kNone) continue;
    CodePointCounter& counter = encoding.sequence_ids[i] == 0 ? first_counter : second_counter;
    TextSpan& offset = encoding.offsets[i];
    offset.begin = counter(offset.begin);
    offset.end = counter(offset.end);
  }
  return encoding;
}

}  // namespace textlite::jobs
