#include "device/tasks/model_tokenizer.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tasks/feeds.h"

namespace textlite {
namespace {

Encoding without_padding(const MediaPipeTokenizer& tokenizer, Encoding encoding) {
  const int32_t pad_id = tokenizer.find("<PAD>").value_or(tokenizer.find("<pad>").value_or(-1));
  size_t count = encoding.size();
  while (count > 0 && encoding.ids[count - 1] == pad_id &&
         encoding.sequence_ids[count - 1] == Encoding::kNone)
    --count;
  for (auto* numbers : {&encoding.ids, &encoding.type_ids, &encoding.word_ids, &encoding.sequence_ids})
    numbers->resize(count);
  encoding.offsets.resize(count);
  return encoding;
}

}  // namespace

MediaPipeTokenizer packed_tokenizer(const ModelFile& file, const metadata::ProcessUnit& unit) {
  const Bytes contents = metadata::tokenizer_file(file, unit);
  if (unit.kind == metadata::UnitKind::BertTokenizer) return MediaPipeTokenizer::wordpiece(contents);
  if (unit.kind == metadata::UnitKind::RegexTokenizer)
    return MediaPipeTokenizer::regex(unit.delimiter_pattern, contents);
  return MediaPipeTokenizer::sentencepiece(contents);
}

std::optional<ModelTokenizer> ModelTokenizer::find(const ModelFile& file, const Description& model,
                                                   bool as_mediapipe) {
  ModelTokenizer tokenizer;
  const std::optional<IdInputs> inputs = IdInputs::find(model);
  const bool slides = model.task() == Task::TokenClassification || model.task() == Task::QuestionAnswering;
  if (model.manifest.max_length > 0 && !slides) tokenizer.max_length = model.manifest.max_length;
  if (inputs && !slides)
    tokenizer.max_length = std::min(tokenizer.max_length, inputs->fixed_length().value_or(SIZE_MAX));
  if (!model.manifest.tokenizer.empty() && !as_mediapipe) {
    tokenizer.exact.emplace(model.manifest.tokenizer);
    return tokenizer;
  }
  const metadata::ProcessUnit* unit = model.app_metadata ? find_tokenizer(*model.app_metadata) : nullptr;
  if (unit == nullptr || !inputs) return std::nullopt;
  tokenizer.mediapipe = packed_tokenizer(file, *unit);
  tokenizer.has_single_input = !inputs->has_mask();
  if (tokenizer.has_single_input) tokenizer.max_length = inputs->stored_length();
  return tokenizer;
}

Encoding ModelTokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                                bool traces_tokens) const {
  const EncodeOptions options{.max_length = max_length, .traces_tokens = traces_tokens};
  if (exact) return pair ? exact->encode_pair(text, *pair, options) : exact->encode(text, options);
  if (pair) fail(ErrorCode::Unsupported, "MediaPipe's tokenizer takes one text, not a pair");
  const MediaPipeTokenizer& tokenizer = mediapipe.value();
  return has_single_input ? without_padding(tokenizer, tokenizer.encode_single_input(text, max_length))
                          : tokenizer.encode_bert(text, max_length);
}

}  // namespace textlite
