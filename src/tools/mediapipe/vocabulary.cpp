#include "tools/mediapipe/vocabulary.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "device/base/error.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/tokenizer.h"

namespace textlite::mediapipe {
namespace {

bool has_bert_frame(const TokenizerSpec& spec) {
  const auto& items = spec.single_template;
  return items.size() == 3 && items[1].id == TemplateItem::kFirstText && items[0].id != items[2].id;
}

std::string why_inexpressible(const TokenizerSpec& spec) {
  if (spec.has_step(StepKind::SpellBytes)) {
    return "MediaPipe has no byte-level BPE tokenizer, which this model needs for tokens like \"Ġworld\".";
  }
  if (spec.model == SubwordModel::Bpe || spec.model == SubwordModel::WholeWords) {
    return fmt::format("MediaPipe cannot give this model the {} tokenizer that it needs.",
                       spec.model == SubwordModel::Bpe ? "BPE" : "word-level");
  }
  if (spec.model == SubwordModel::WordPiece && spec.continuation_prefix != "##") {
    return fmt::format("MediaPipe's word pieces start with \"##\", and this model's with \"{}\".",
                       spec.continuation_prefix);
  }
  if (!has_bert_frame(spec)) {
    return "MediaPipe puts [CLS] before a text and [SEP] after it, and this model expects other special "
           "tokens.";
  }
  return spec.unknown_id < 0 ? "MediaPipe needs a token for unknown text, and this model has none." : "";
}

// The tokens by id, with the names that MediaPipe looks for. An id that its files cannot hold gets a
// stand-in, so that later ids do not shift.
std::vector<std::string> tokens_for_mediapipe(const TokenizerSpec& spec) {
  std::vector<std::string> tokens = spec.tokens;
  const std::array<std::pair<int32_t, std::string_view>, 3> renamed{
      {{spec.unknown_id, "[UNK]"},
       {spec.single_template.front().id, "[CLS]"},
       {spec.single_template.back().id, "[SEP]"}}};
  std::unordered_set<std::string_view> taken;
  for (const auto& [id, name] : renamed) taken.insert(name);
  for (size_t id = tokens.size(); id-- > 0;) {
    const std::string_view token = spec.tokens[id];
    const bool fits =
        !token.empty() && token.find_first_of(std::string_view("\n\r\0", 3)) == std::string_view::npos;
    if (!fits || !taken.insert(token).second) tokens[id] = fmt::format("[no token {}]", id);
  }
  for (const auto& [id, name] : renamed) tokens[id] = name;
  return tokens;
}

std::string wordpiece_file(const TokenizerSpec& spec) {
  std::string file;
  for (const std::string& token : tokens_for_mediapipe(spec)) file.append(token).push_back('\n');
  return file;
}

// Made from the description and not copied from the checkpoint, so that it has the model's own ids even
// where the checkpoint's file numbers its pieces otherwise.
std::string sentencepiece_file(const TokenizerSpec& spec) {
  using Model = tokenize::SentencePieceModel;
  Model model;
  if (spec.model == SubwordModel::SentencePieceBpe) model.algorithm = Model::Algorithm::Bpe;
  for (const TokenizerStep& step : spec.normalizers) {
    if (step.kind == StepKind::MapGraphemes || step.kind == StepKind::MapPrefixes)
      model.character_map = step.argument;
  }
  model.adds_prefix = spec.has_step(StepKind::Prepend) || spec.has_step(StepKind::EnsurePrefix) ||
                      spec.has_step(StepKind::EnsureFirstPrefix);
  for (std::string& token : tokens_for_mediapipe(spec)) {
    const size_t id = model.pieces.size();
    const auto type = token == spec.tokens[id] ? Model::PieceType::Normal : Model::PieceType::Control;
    model.pieces.push_back({std::move(token), static_cast<float>(spec.scores[id]), type});
  }
  for (const int32_t id : spec.reserved_ids) model.pieces[id].type = Model::PieceType::Control;
  for (const int32_t id : spec.atomic_ids) model.pieces[id].type = Model::PieceType::UserDefined;
  for (const AddedToken& added : spec.added_tokens) {
    model.pieces[added.id].type = added.special ? Model::PieceType::Control : Model::PieceType::UserDefined;
  }
  const auto is_byte = [](const auto& piece) {
    return piece.text.size() == 6 && piece.text.starts_with("<0x");
  };
  model.byte_fallback =
      spec.byte_fallback && std::count_if(model.pieces.begin(), model.pieces.end(), is_byte) == 256;
  for (auto& piece : model.pieces) {
    if (model.byte_fallback && is_byte(piece)) piece.type = Model::PieceType::Byte;
  }
  model.pieces[spec.unknown_id].type = Model::PieceType::Unknown;
  return serialize_sentencepiece(model);
}

class TokenizerComparison {
 public:
  TokenizerComparison(const TokenizerSpec& spec, MediaPipeTokenizer theirs)
      : ours_(serialize_tokenizer(spec)), theirs_(std::move(theirs)) {}

  /// Adds a sentence for the first of the texts on which the two differ, if there is one.
  bool report(std::string_view cause, std::initializer_list<std::string_view> texts,
              std::vector<std::string>& out) const {
    for (const std::string_view text : texts) {
      const Encoding exact = ours_.encode(text);
      const Encoding seen = theirs_.encode_bert(text, std::nullopt);
      if (exact.ids == seen.ids) continue;
      out.push_back(
          fmt::format("{}: for \"{}\" it gives the model{}, not{}.", cause, text, spell(seen), spell(exact)));
      return true;
    }
    return false;
  }

 private:
  std::string spell(const Encoding& encoding) const {
    std::string text;
    for (size_t i = 1; i + 1 < encoding.size(); ++i) text.append(" ").append(ours_.token(encoding.ids[i]));
    return text;
  }

  Tokenizer ours_;
  MediaPipeTokenizer theirs_;
};

std::vector<std::string> differences_from(const TokenizerSpec& spec, MediaPipeTokenizer theirs) {
  const TokenizerComparison comparison(spec, std::move(theirs));
  std::vector<std::string> found;
  if (comparison.report("MediaPipe cuts words otherwise than this model's tokenizer", {"the world", "don't"},
                        found)) {
    return found;
  }
  comparison.report("MediaPipe lowers A to Z, and this model is cased", {"Paris", "The", "A"}, found);
  comparison.report("MediaPipe keeps accents, which this model drops", {"café", "à"}, found);
  comparison.report("MediaPipe lowers no capitals outside A to Z", {"Москва", "Øl", "Ω"}, found);
  if (spec.has_step(StepKind::SplitChinese)) {
    comparison.report("MediaPipe cuts Chinese into characters, not words", {"我们", "今天"}, found);
  }
  return found;
}

}  // namespace

MediaPipeVocabulary mediapipe_vocabulary(const TokenizerSpec& spec) {
  using Kind = MediaPipeVocabulary::Kind;
  if (std::string reason = why_inexpressible(spec); !reason.empty()) return {.why_none = std::move(reason)};
  if (spec.model == SubwordModel::WordPiece) {
    const Bytes file = Bytes::copy(wordpiece_file(spec));
    return {Kind::WordPiece, file, "", differences_from(spec, MediaPipeTokenizer::wordpiece(file))};
  }
  const Bytes file = Bytes::copy(sentencepiece_file(spec));
  return {Kind::SentencePiece, file, "", differences_from(spec, MediaPipeTokenizer::sentencepiece(file))};
}

}  // namespace textlite::mediapipe
