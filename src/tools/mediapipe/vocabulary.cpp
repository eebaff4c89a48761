#include "tools/mediapipe/vocabulary.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/step.h"
#include "device/tokenize/tokenizer.h"
#include "device/tokenize/unicode.h"
#include "tools/mediapipe/normalizer_rules.h"

namespace textlite::mediapipe {
namespace {

using tokenize::SentencePieceModel;
using Piece = SentencePieceModel::Piece;
using PieceType = SentencePieceModel::PieceType;
using tokenize::CharClass;
using tokenize::is_ideograph;
using tokenize::is_in;

/// The code points whose UTF-8 differs only in the last byte.
constexpr char32_t kBlockSize = 64;
constexpr char32_t kSpaceMarkCode = 0x2581;

std::string utf8_of(char32_t c) {
  std::string text;
  utf8::append(text, c);
  return text;
}

bool is_hangul_syllable(char32_t c) { return c >= 0xAC00 && c <= 0xD7A3; }
bool is_hangul(char32_t c) { return is_hangul_syllable(c) || (c >= 0x1100 && c <= 0x11FF); }

bool has_characters(char32_t block) {
  return block < 0xD800 || (block >= 0xE000 && block < 0x30000) || (block >= 0xE0000 && block < 0xE0200) ||
         block >= 0xF0000;
}

/// Plain ideographs and private use: too many to list, and treated alike unless the vocabulary has them.
bool is_uniform(char32_t block) {
  return (block >= 0xE000 && block < 0xF900) || block >= 0xF0000 ||
         (is_ideograph(block) && is_ideograph(block + kBlockSize - 1) &&
          !is_in(CharClass::InNormalForms, block));
}

/// Spares the normalizers most of Unicode.
bool may_be_normalized(char32_t c) {
  constexpr auto kClasses = static_cast<CharClass>(
      static_cast<int>(CharClass::BertControl) | static_cast<int>(CharClass::BertPunctuation) |
      static_cast<int>(CharClass::Mark) | static_cast<int>(CharClass::InNormalForms));
  return is_in(kClasses, c) || tokenize::is_whitespace(c) || tokenize::to_lower(c) != c || is_ideograph(c) ||
         c == kSpaceMarkCode;
}

/// A tokenizer's normalizers as SentencePiece's character map, the only preprocessing that MediaPipe lets a
/// file choose. For WordPiece it also puts spaces around the characters that are words of their own.
class NormalizationRules {
 public:
  explicit NormalizationRules(const TokenizerSpec& spec)
      : normalizers_(spec.normalizers),
        is_wordpiece_(spec.model == SubwordModel::WordPiece),
        isolates_punctuation_(spec.has_step(StepKind::SplitBert)) {
    for (const std::string& token : spec.tokens) {
      for (size_t position = 0; position < token.size();) alphabet_.insert(utf8::next(token, position));
    }
    spells_hangul_ = std::ranges::any_of(alphabet_, is_hangul);
    for (const TokenizerStep& step : spec.normalizers) {
      if (step.kind == StepKind::Replace) add_rule(step.argument, false);
    }
    for (char32_t block = 0; block < 0x110000; block += kBlockSize) {
      if (has_characters(block)) add_block(block);
    }
    for (int byte = 0x80; byte < 0xC0; ++byte) rules_[std::string(1, static_cast<char>(byte))] = "";
  }

  std::string character_map() const { return compile_character_map(rules_); }
  /// For a character of the vocabulary.
  bool changes(char32_t c) const { return changed_.contains(c); }

 private:
  /// A uniform block has one rule, for the bytes that its characters share; the last byte is then dropped by
  /// a rule of its own. Longer rules win, so the vocabulary's characters can be exceptions.
  void add_block(char32_t block) {
    const bool shares_rule = is_uniform(block);
    const char32_t end = block + kBlockSize;
    for (auto known = alphabet_.lower_bound(block); known != alphabet_.end() && *known < end; ++known) {
      if (add_rule(utf8_of(*known), shares_rule)) changed_.insert(*known);
    }
    for (char32_t c = block; c < end; ++c) {
      if (alphabet_.contains(c) || (is_hangul_syllable(c) && !spells_hangul_)) continue;
      if (shares_rule) {
        const std::string text = utf8_of(c);
        if (std::string to = normalized(text); to != text)
          rules_[text.substr(0, text.size() - 1)] = unspelled(to);
        return;
      }
      if (may_be_normalized(c)) add_rule(utf8_of(c), false);
    }
  }

  /// Returns whether the text changes.
  bool add_rule(const std::string& text, bool even_if_same) {
    const std::string to = normalized(text);
    if ((to != text || even_if_same) && text.find('\0') == std::string::npos) rules_[text] = unspelled(to);
    return to != text;
  }

  /// As in the middle of a word, where nothing is stripped or prepended.
  std::string normalized(const std::string& text) const {
    const std::string padded = normalizers_.apply("0" + text + "0");
    const size_t first = padded.find('0');
    const size_t last = padded.rfind('0');
    std::string result;
    const auto add_space = [&] { result += result.ends_with(' ') ? "" : " "; };
    for (size_t position = first + 1; last != std::string::npos && position < last;) {
      const char32_t c = utf8::next(padded, position);
      if (tokenize::is_whitespace(c) || (c == kSpaceMarkCode && !is_wordpiece_)) {
        add_space();
      } else if (isolates_punctuation_ && is_in(CharClass::BertPunctuation, c)) {
        add_space();
        result += utf8_of(c) + ' ';
      } else {
        utf8::append(result, c == kSpaceMarkCode ? utf8::kReplacement : c);
      }
    }
    return result;
  }

  /// Characters in no token all become U+FFFD, so that their rules share a replacement.
  std::string unspelled(const std::string& text) const {
    std::string result;
    for (size_t position = 0; position < text.size();) {
      const char32_t c = utf8::next(text, position);
      const bool is_kept = c == ' ' || alphabet_.contains(c) || (!is_wordpiece_ && !is_ideograph(c));
      utf8::append(result, is_kept ? c : utf8::kReplacement);
    }
    return result;
  }

  tokenize::Rewriter normalizers_;
  bool is_wordpiece_;
  bool isolates_punctuation_;
  bool spells_hangul_ = false;
  std::set<char32_t> alphabet_;
  std::set<char32_t> changed_;
  std::map<std::string, std::string> rules_;
};

bool has_bert_frame(const TokenizerSpec& spec) {
  const auto& items = spec.single_template;
  return items.size() == 3 && items[0].id >= 0 && items[1].id == TemplateItem::kFirstText &&
         items[2].id >= 0 && items[0].id != items[2].id;
}

bool continues_word(const TokenizerSpec& spec, const std::string& token) {
  return token.size() > spec.continuation_prefix.size() && token.starts_with(spec.continuation_prefix);
}

/// SentencePiece's BPE matches user-defined pieces longest first, which is WordPiece's algorithm.
SentencePieceModel model_of_wordpiece(const TokenizerSpec& spec) {
  const NormalizationRules rules(spec);
  SentencePieceModel model{.algorithm = SentencePieceModel::Algorithm::Bpe,
                           .character_map = rules.character_map()};
  for (const std::string& token : spec.tokens) {
    const bool continues = continues_word(spec, token);
    const std::string text = continues ? token.substr(spec.continuation_prefix.size()) : token;
    bool is_usable = !text.empty() && text.find(tokenize::kSpaceMark) == std::string::npos;
    for (size_t position = 0; position < text.size();) {
      const char32_t c = utf8::next(text, position);
      // A piece that matches the raw text bypasses the character map.
      is_usable = is_usable && c != utf8::kReplacement && !(continues && rules.changes(c));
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
  if (spec.has_step(StepKind::Lowercase)) model.character_map = NormalizationRules(spec).character_map();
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
void name_pieces(const TokenizerSpec& spec, const GraphServices& services, std::vector<Piece>& pieces) {
  if (services.unknown_piece) pieces.resize(std::max<size_t>(pieces.size(), *services.unknown_piece));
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
  pieces[spec.single_template.front().id] = {services.adds_prompt ? "[no CLS]" : "[CLS]", 0,
                                             PieceType::Control};
  pieces[spec.single_template.back().id] = {"[SEP]", 0, PieceType::Control};
  pieces[spec.unknown_id] = {"[UNK]", 0, services.unknown_piece ? PieceType::Control : PieceType::Unknown};
  if (!services.unknown_piece) return;
  pieces.push_back({"[unknown piece]", 0, PieceType::Unknown});
  pieces.push_back({std::string(tokenize::kSpaceMark)});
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

GraphServices GraphServices::of(const Graph& graph) {
  GraphServices services;
  for (const Tensor& tensor : graph.tensors) {
    services.adds_prompt |= tensor.name == kPromptIdsName;
    if (tensor.name == kPieceTableName && tensor.data.size() >= kUnknownPieces)
      services.unknown_piece = static_cast<int32_t>(tensor.data.size()) - kUnknownPieces;
  }
  return services;
}

std::vector<uint8_t> piece_table(const TokenizerSpec& spec, size_t vocabulary_rows) {
  const size_t too_long = size_t{spec.max_word_length} + 1;
  if (spec.model != SubwordModel::WordPiece || too_long >= kOpensWord || spec.tokens.size() > vocabulary_rows)
    return {};
  std::vector<uint8_t> table(vocabulary_rows, kOpensWord);
  for (size_t id = 0; id < spec.tokens.size(); ++id) {
    const std::string_view token = spec.tokens[id];
    const bool continues = continues_word(spec, spec.tokens[id]);
    const size_t length =
        utf8::count_code_points(token.substr(continues ? spec.continuation_prefix.size() : 0));
    table[id] = static_cast<uint8_t>(std::min(length, too_long) + (continues ? 0 : kOpensWord));
  }
  for (const AddedToken& added : spec.added_tokens) table[added.id] = kOpensWord;
  table.push_back(static_cast<uint8_t>(too_long));
  table.push_back(static_cast<uint8_t>(too_long + kOpensWord));
  return table;
}

Bytes sentencepiece_for(const TokenizerSpec& spec, const GraphServices& services) {
  if (const std::string reason = why_inexpressible(spec); !reason.empty()) {
    fail(ErrorCode::Unsupported, "MediaPipe cannot tokenize for this model, because {}", reason);
  }
  SentencePieceModel model =
      spec.model == SubwordModel::WordPiece ? model_of_wordpiece(spec) : model_of_sentencepiece(spec);
  name_pieces(spec, services, model.pieces);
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
