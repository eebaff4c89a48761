#include "jobs/tokenization.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "checkpoint/tokenizer_loader.h"
#include "tasks/token_source.h"
#include "tflite/reader.h"
#include "tokenize/tokenizer.h"

namespace textlite::jobs {
namespace {

/// A model's tokenizer, of either sort, and its limit.
struct ModelTokenizer {
  std::optional<Tokenizer> exact;
  std::optional<MediaPipeTokenizer> mediapipe;
  bool has_single_input = false;
  size_t max_length = SIZE_MAX;

  std::string_view token(int32_t id) const { return exact ? exact->token(id) : mediapipe.value().token(id); }

  // A single input comes padded.
  size_t count_without_padding(const Encoding& encoding) const {
    size_t count = encoding.size();
    if (!has_single_input) return count;
    const int32_t pad_id =
        mediapipe.value().find("<PAD>").value_or(mediapipe.value().find("<pad>").value_or(-1));
    while (count > 0 && encoding.ids[count - 1] == pad_id &&
           encoding.sequence_ids[count - 1] == Encoding::kNone)
      --count;
    return count;
  }

  Encoding encode(std::string_view text, const std::optional<std::string>& pair) const {
    if (exact)
      return pair ? exact->encode_pair(text, *pair, {max_length}) : exact->encode(text, {max_length});
    if (pair) fail(ErrorCode::Unsupported, "MediaPipe's tokenizer takes one text, not a pair");
    const MediaPipeTokenizer& tokenizer = mediapipe.value();
    return has_single_input ? tokenizer.encode_single_input(text, max_length)
                            : tokenizer.encode_bert(text, max_length);
  }
};

ModelTokenizer tokenizer_of_file(const TokenizeOptions& options) {
  const ModelFile file = read_tflite_file(options.model);
  const Description model = describe(file);
  ModelTokenizer tokenizer;
  const std::optional<IdInputs> inputs = IdInputs::find(model);
  const bool slides = model.task() == Task::TokenClassification || model.task() == Task::QuestionAnswering;
  if (model.manifest.max_length > 0 && !slides) tokenizer.max_length = model.manifest.max_length;
  if (inputs && !slides)
    tokenizer.max_length = std::min(tokenizer.max_length, inputs->fixed_length().value_or(SIZE_MAX));
  if (!model.manifest.tokenizer.empty() && !options.mediapipe_tokenizer) {
    tokenizer.exact = in_context(options.model, [&] { return Tokenizer(model.manifest.tokenizer); });
    return tokenizer;
  }
  const metadata::ProcessUnit* unit = model.app_metadata ? find_tokenizer(*model.app_metadata) : nullptr;
  if (unit == nullptr || !inputs) {
    fail(ErrorCode::BadInput, "{} holds no tokenizer{}; `textlite inspect` shows what it takes",
         options.model, options.mediapipe_tokenizer ? " that MediaPipe can use" : "");
  }
  tokenizer.mediapipe = in_context(options.model, [&] { return packed_tokenizer(file, *unit); });
  tokenizer.has_single_input = !inputs->has_mask();
  if (tokenizer.has_single_input) tokenizer.max_length = inputs->stored_length();
  return tokenizer;
}

MediaPipeTokenizer as_mediapipe_would_get_it(const TokenizerSpec& spec) {
  const MediaPipeVocabulary packed = mediapipe_vocabulary(spec);
  if (packed.kind == MediaPipeVocabulary::Kind::None) fail(ErrorCode::Unsupported, "{}", packed.why_none);
  return packed.kind == MediaPipeVocabulary::Kind::WordPiece ? MediaPipeTokenizer::wordpiece(packed.file)
                                                             : MediaPipeTokenizer::sentencepiece(packed.file);
}

ModelTokenizer tokenizer_of_checkpoint(const TokenizeOptions& options, Reporter& reporter) {
  const std::optional<LoadedTokenizer> loaded = load_tokenizer(Checkpoint({options.model}, reporter));
  if (!loaded) {
    fail(ErrorCode::BadInput, "{} has no tokenizer; save one there, such as a tokenizer.json", options.model);
  }
  for (const std::string& warning : loaded->warnings) reporter.warn(warning);
  ModelTokenizer tokenizer;
  if (loaded->model_max_length) tokenizer.max_length = *loaded->model_max_length;
  in_context(options.model, [&] {
    if (options.mediapipe_tokenizer) {
      tokenizer.mediapipe = as_mediapipe_would_get_it(loaded->spec);
    } else {
      tokenizer.exact.emplace(serialize_tokenizer(loaded->spec));
    }
  });
  return tokenizer;
}

bool names_model_file(const std::string& name) {
  struct stat status {};
  return stat(name.c_str(), &status) == 0 ? !S_ISDIR(status.st_mode) : name.ends_with(".tflite");
}

TokenizedText tokenize_one(const ModelTokenizer& tokenizer, std::string_view text,
                           const std::optional<std::string>& pair) {
  const Encoding encoding = tokenizer.encode(text, pair);
  TokenizedText result{.ids = encoding.ids, .truncated = encoding.truncated};
  result.ids.resize(tokenizer.count_without_padding(encoding));
  if (pair) result.type_ids = encoding.type_ids;
  CodePointCounter first_counter(text);
  CodePointCounter second_counter(pair ? std::string_view(*pair) : std::string_view());
  for (size_t i = 0; i < result.ids.size(); ++i) {
    result.tokens.push_back(tokenizer.token(encoding.ids[i]));
    TextSpan& offset = result.offsets.emplace_back();
    if (encoding.sequence_ids[i] == Encoding::kNone) continue;
    CodePointCounter& counter = encoding.sequence_ids[i] == 0 ? first_counter : second_counter;
    offset.begin = counter(encoding.offsets[i].begin);
    offset.end = counter(encoding.offsets[i].end);
  }
  return result;
}

}  // namespace

void tokenize_texts(const TokenizeOptions& options, TokenizeListener& listener, Reporter& reporter) {
  ModelTokenizer tokenizer = names_model_file(options.model) ? tokenizer_of_file(options)
                                                             : tokenizer_of_checkpoint(options, reporter);
  if (options.sequence_length) tokenizer.max_length = *options.sequence_length;
  for (const std::string& text : options.texts) listener.receive(tokenize_one(tokenizer, text, options.pair));
  if (options.input.empty()) return;

  const data::Needs needs{.pair =
                              options.columns.pair_column.empty() ? data::Need::No : data::Need::Required};
  data::Reader reader(options.input, needs, options.columns);
  for (data::Row row; reader.next(row);) {
    const std::optional<std::string>& pair = row.pair ? row.pair : options.pair;
    listener.receive(in_context(row.place, [&] { return tokenize_one(tokenizer, row.text, pair); }));
    if (reader.would_wait()) listener.pause();
  }
}

}  // namespace textlite::jobs
