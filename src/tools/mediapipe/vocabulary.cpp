#include "tools/mediapipe/vocabulary.h"

#include <algorithm>
#include <unordered_set>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/tokenizer.h"
#include "device/tokenize/unicode.h"
#include "tools/mediapipe/normalization_rules.h"

namespace textlite::mediapipe {
namespace {

using tokenize::SentencePieceModel;
using Piece = SentencePieceModel::Piece;
using PieceType = SentencePieceModel::PieceType;

bool has_bert_frame(const TokenizerSpec& spec) {
  const auto& items = spec.single_template;
  return items.size() == 3 && items[0].id >= 0 && items[1].id == TemplateItem::kFirstText &&
         items[2].id >= 0 && items[0].id != items[2].id;
}

/// SentencePiece's BPE matches user-defined pieces longest first, which is WordPiece's algorithm.
SentencePieceModel model_of_wordpiece(const TokenizerSpec& spec) {
  const NormalizationRules rules = normalization_rules(spec);
  SentencePieceModel model{.algorithm = SentencePieceModel::Algorithm::Bpe,
                           .character_map = rules.character_map};
  for (const std::string& token : spec.tokens) {
    const std::string& prefix = spec.continuation_prefix;
    const bool continues = token.size() > prefix.size() && token.starts_with(prefix);
    const std::string text = continues ? token.substr(prefix.size()) : token;
    bool is_usable = !text.empty() && text.find(tokenize::kSpaceMark) == std::string::npos;
    for (size_t position = 0; position < text.size();) {
      const char32_t c = utf8::next(text, position);
      // A piece that matches the raw text bypasses the character map.
      is_usable = is_usable && c != utf8::kReplacement && !(continues && rules.changed.contains(c));
    }
    const std::string_view mark = continues ? "" : tokenize::kSpaceMark;
    model.pieces.push_back({is_usable ? std::string(mark) + text : "", 0, PieceType::UserDefined});
  }
  return model;
}

// Made from the description and not copied from the checkpoint, so that it has the model's own ids even
// where the checkpoint's file numbers its pieces otherwise.
SentencePieceModel model_of_sentencepiece(const TokenizerSpec& spec) {
  SentencePieceModel model;
  if (spec.model == SubwordModel::SentencePieceBpe) model.algorithm = SentencePieceModel::Algorithm::Bpe;
  for (const TokenizerStep& step : spec.normalizers) {
    if (step.kind == StepKind::MapGraphemes || step.kind == StepKind::MapPrefixes)
      model.character_map = step.argument;
  }
  // ALBERT lowers and drops accents ahead of its own map.
  if (spec.has_step(StepKind::Lowercase)) model.character_map = normalization_rules(spec).character_map;
  model.adds_prefix = spec.has_step(StepKind::Prepend) || spec.has_step(StepKind::EnsurePrefix) ||
                      spec.has_step(StepKind::EnsureFirstPrefix);
  for (size_t id = 0; id < spec.tokens.size(); ++id) {
    model.pieces.push_back({spec.tokens[id], static_cast<float>(spec.scores[id])});
  }
  for (const int32_t id : spec.reserved_ids) model.pieces[id].type = PieceType::Control;
  for (const int32_t id : spec.atomic_ids) model.pieces[id].type = PieceType::UserDefined;
  const auto is_byte = [](const Piece& piece) {
    return piece.text.size() == 6 && piece.text.starts_with("<0x");
  };
  model.byte_fallback = spec.byte_fallback && std::ranges::count_if(model.pieces, is_byte) == 256;
  for (Piece& piece : model.pieces) {
    if (model.byte_fallback && is_byte(piece)) piece.type = PieceType::Byte;
  }
  return model;
}

/// Gives the special tokens the names that MediaPipe looks for. An id whose text is empty or taken gets a
/// stand-in, so that later ids do not shift.
void name_pieces(const TokenizerSpec& spec, bool marks_texts, std::vector<Piece>& pieces) {
  for (const AddedToken& added : spec.added_tokens) {
    if (added.special) pieces[added.id].text = spec.tokens[added.id];
    pieces[added.id].type = added.special ? PieceType::Control : PieceType::UserDefined;
  }
  std::unordered_set<std::string_view> taken{"", "[UNK]", "[CLS]", "[SEP]"};
  for (size_t id = pieces.size(); id-- > 0;) {
    const std::string& text = pieces[id].text;
    if (text.find('\0') != std::string::npos || !taken.insert(text).second) {
      pieces[id] = {fmt::format("[no token {}]", id), 0, PieceType::Control};
    }
  }
  pieces[spec.single_template.front().id] = {marks_texts ? "[no CLS]" : "[CLS]", 0, PieceType::Control};
  pieces[spec.single_template.back().id] = {"[SEP]", 0, PieceType::Control};
  pieces[spec.unknown_id] = {"[UNK]", 0, PieceType::Unknown};
}

}  // namespace

std::string why_inexpressible(const TokenizerSpec& spec) {
  if (spec.has_step(StepKind::SpellBytes))
    return "it has no byte-level BPE tokenizer, which this model needs";
  if (spec.model == SubwordModel::Bpe || spec.model == SubwordModel::WholeWords) {
    return fmt::format("it lacks this model's kind of {} tokenizer",
                       spec.model == SubwordModel::Bpe ? "BPE" : "word-level");
  }
  if (spec.model == SubwordModel::WordPiece && spec.continuation_prefix.empty()) {
    return "this model's word pieces have no prefix such as \"##\"";
  }
  if (!has_bert_frame(spec))
    return "it puts [CLS] and [SEP] around a text, and this model expects other tokens";
  return spec.unknown_id < 0 ? "it needs a token for unknown text, and this model has none" : "";
}

Bytes sentencepiece_for(const TokenizerSpec& spec, bool marks_texts) {
  if (const std::string reason = why_inexpressible(spec); !reason.empty()) {
    fail(ErrorCode::Unsupported, "MediaPipe cannot tokenize for this model, because {}", reason);
  }
  SentencePieceModel model =
      spec.model == SubwordModel::WordPiece ? model_of_wordpiece(spec) : model_of_sentencepiece(spec);
  name_pieces(spec, marks_texts, model.pieces);
  return Bytes::copy(serialize_sentencepiece(model));
}

std::string_view default_prompt_of(const Manifest& manifest) {
  const auto prompt = std::ranges::find(manifest.prompts, manifest.default_prompt, &Prompt::name);
  return prompt == manifest.prompts.end() ? std::string_view() : prompt->text;
}

std::vector<int32_t> prompt_opening(const Manifest& manifest, const TokenizerSpec& spec) {
  const std::string_view prompt = default_prompt_of(manifest);
  if (prompt.empty()) return {};
  // The space at its end belongs to the text's first piece.
  const std::string_view words = prompt.substr(0, tokenize::skip_whitespace_back(prompt, prompt.size()));
  std::vector<int32_t> ids = Tokenizer(serialize_tokenizer(spec)).encode(words).ids;
  ids.pop_back();
  return ids.size() > 1 && std::ssize(ids) + 2 <= manifest.max_length ? ids : std::vector<int32_t>();
}

}  // namespace textlite::mediapipe
