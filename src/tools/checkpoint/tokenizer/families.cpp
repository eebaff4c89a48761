#include "tools/checkpoint/tokenizer/families.h"

#include <algorithm>
#include <tuple>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/unicode.h"
#include "tools/io/text.h"

namespace textlite::tokenizer_files {
namespace {

using tokenize::SentencePieceModel;

std::vector<std::string> vocabulary_file_lines(const Checkpoint& checkpoint, const std::string& file) {
  const Bytes bytes = checkpoint.read(file);
  std::string_view text = bytes.text();
  if (const size_t invalid = utf8::find_invalid(text); invalid != std::string_view::npos) {
    fail(ErrorCode::Damaged, "{}, line {}, is not UTF-8; save the file in that encoding", file,
         1 + std::count(text.begin(), text.begin() + invalid, '\n'));
  }
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  // Old Macs end lines with CR alone.
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (std::ranges::count(text, line_end) >= kMostTokens) {
    fail(ErrorCode::TooLarge, "{} has more than the limit of {} lines; check that it is the right file", file,
         kMostTokens);
  }
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = io::take_part(text, line_end);
    lines.emplace_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  return lines;
}

// A line may go on with the pair's frequency.
std::vector<std::pair<std::string, std::string>> read_merges(const Checkpoint& checkpoint) {
  std::vector<std::pair<std::string, std::string>> merges;
  for (const std::string& line : vocabulary_file_lines(checkpoint, "merges.txt")) {
    if (line.empty() || line.starts_with("#version")) continue;
    const size_t space = line.find(' ');
    if (space == std::string::npos) {
      fail(ErrorCode::Damaged, "merges.txt has the line \"{}\", which is not two tokens; mend it",
           line.substr(0, 80));
    }
    merges.emplace_back(line.substr(0, space), line.substr(space + 1, line.find(' ', space + 1) - space - 1));
  }
  return merges;
}

SpecBuilder read_wordpiece(const VocabularyFile& file) {
  SpecBuilder builder;
  for (const std::string& line : vocabulary_file_lines(file.checkpoint, file.name))
    builder.append_token(line);
  return builder;
}

void add_bert_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  const bool lowercase = settings.flag("do_lower_case", true);
  spec.normalizers = bert_normalizers(true, settings.flag("tokenize_chinese_chars", true),
                                      settings.flag("strip_accents", lowercase), lowercase);
  spec.splitters = {{StepKind::SplitBert}};
  spec.continuation_prefix = "##";
}

void add_mpnet_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  add_bert_steps(spec, settings);
  spec.offset_trim = OffsetTrim::Spaces;
}

SpecBuilder read_byte_level(const VocabularyFile& file) {
  SpecBuilder builder;
  builder.spec.model = SubwordModel::Bpe;
  builder.put_tokens(file.checkpoint.config(file.name));
  for (const auto& [left, right] : read_merges(file.checkpoint)) builder.add_merge(left, right);
  return builder;
}

void add_deberta_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  append_byte_level(spec.splitters, settings.flag("add_prefix_space", false), true);
}

void add_roberta_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  add_deberta_steps(spec, settings);
  if (!settings.flag("trim_offsets", true)) return;
  spec.offset_trim =
      settings.flag("add_prefix_space", false) ? OffsetTrim::SpacesButPrefix : OffsetTrim::Spaces;
}

// The words after which Moses keeps a period.
constexpr std::string_view kEnglishAbbreviations =
    "A B C D E F G H I J K L M N O P Q R S T U V W X Y Z v vs rev "
    "Adj Adm Adv Asst Bart Bldg Brig Bros Capt Cmdr Col Comdr Con Corp Cpl DR Dr Drs Ens Gen Gov Hon Hosp Hr "
    "Insp Lt MM MR MRS MS Maj Messrs Mlle Mme Mr Mrs Ms Msgr Nos Nr Op Ord Pfc Ph Prof Pvt Rep Reps Res Rev "
    "Rs "
    "Rt Sen Sens Sfc Sgt Sr St Supt Surg Jan Feb Mar Apr Jun Jul Aug Sep Oct Nov Dec Art# No# pp#";

// Those with a period inside need no entry.
constexpr std::string_view kFrenchAbbreviations =
    "A B C D E F G H I J K L M N O P Q R S T U V W X Y Z b c d e f g h i j k l m n o p q r s t u v w x y z "
    "MM SS al ann apr art auj av boul ca cf chap contr dir env etc ex fasc fig fr fém hab ibid id inf lib "
    "masc "
    "ms pl pp sec sect sing sq sqq suiv sup suppl tél vb vol vs éd";

void add_moses_steps(TokenizerSpec& spec, const std::string& language, std::string_view abbreviations) {
  std::string list = std::string(abbreviations) + ' ';
  std::ranges::replace(list, ' ', '\0');
  spec.normalizers.push_back({StepKind::MosesPunctuation, language});
  spec.splitters = {{StepKind::SplitMoses, language, list}};
}

// These vocabularies leave out rare symbols that the merges still pass through.
SpecBuilder read_moses(const VocabularyFile& file) {
  SpecBuilder builder;
  builder.spec.model = SubwordModel::Bpe;
  builder.spec.word_suffix = "</w>";
  builder.put_tokens(file.checkpoint.config(file.name));
  for (const auto& [left, right] : read_merges(file.checkpoint)) {
    builder.spec.merges.push_back(
        {builder.symbol(left), builder.symbol(right), builder.symbol(left + right)});
  }
  return builder;
}

void add_xlm_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  add_moses_steps(spec, "en", kEnglishAbbreviations);
  if (!settings.flag("do_lowercase_and_remove_accent", true)) return;
  spec.splitters.insert(
      spec.splitters.end(),
      {{StepKind::LowercaseWords}, {StepKind::Nfd}, {StepKind::DropNonspacingMarks, "latest"}});
}

std::vector<TokenizerStep> straighten_quotes() {
  return {{StepKind::Replace, "``", "\""}, {StepKind::Replace, "''", "\""}};
}

void add_flaubert_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  spec.normalizers = straighten_quotes();
  spec.normalizers.push_back({StepKind::Nfc});
  if (settings.flag("do_lowercase", false)) spec.normalizers.push_back({StepKind::LowercaseWords});
  add_moses_steps(spec, "fr", kFrenchAbbreviations);
}

using Piece = SentencePieceModel::Piece;
using PieceType = SentencePieceModel::PieceType;

/// Any two pieces that spell a third merge: first by its score, and then the longer ones.
void imply_merges(const std::vector<Piece>& pieces, SpecBuilder& builder) {
  constexpr size_t kLongestPiece = 1024;  // trying every cut takes quadratic time
  TokenizerSpec& spec = builder.spec;
  for (int32_t id = 0; id < std::ssize(pieces); ++id) {
    const std::string& text = pieces[id].text;
    for (size_t cut = 1; cut < text.size() && text.size() <= kLongestPiece; ++cut) {
      const BpeMerge merge{builder.find(text.substr(0, cut)), builder.find(text.substr(cut)), id};
      if (merge.left >= 0 && merge.right >= 0) spec.merges.push_back(merge);
    }
  }
  std::ranges::stable_sort(spec.merges, std::greater(), [&](const BpeMerge& merge) {
    return std::tuple(pieces[merge.merged].score, utf8::count_code_points(pieces[merge.left].text),
                      utf8::count_code_points(pieces[merge.right].text));
  });
}

/// As transformers converts the file, which is not as SentencePiece runs it: version 5 reads even a BPE model
/// as Unigram. Models from fairseq put `specials` in place of the first `replaced` pieces, and add a mask.
SpecBuilder convert_sentencepiece(const VocabularyFile& file, size_t replaced,
                                  std::initializer_list<Piece> specials) {
  const Bytes bytes = file.checkpoint.read(file.name);
  SentencePieceModel model =
      in_context(file.name, [&] { return tokenize::parse_sentencepiece(bytes.text()); });
  std::vector<Piece>& pieces = model.pieces;
  std::vector<Piece> matched_whole;
  std::ranges::copy_if(pieces, std::back_inserter(matched_whole), [&](const Piece& piece) {
    return piece.type == PieceType::Control || (file.is_version_4 && piece.type == PieceType::UserDefined);
  });
  pieces.erase(pieces.begin(), pieces.begin() + std::min(replaced, pieces.size()));
  pieces.insert(pieces.begin(), specials);
  if (replaced > 0) pieces.push_back({"<mask>", 0, PieceType::Control});

  SpecBuilder builder;
  TokenizerSpec& spec = builder.spec;
  const bool is_bpe = file.is_version_4 && model.algorithm == SentencePieceModel::Algorithm::Bpe;
  spec.model = is_bpe ? SubwordModel::Bpe : SubwordModel::Unigram;
  spec.fuse_unknown = is_bpe;
  if (!model.character_map.empty()) spec.normalizers = {{StepKind::MapGraphemes, model.character_map}};
  for (const Piece& piece : pieces) {
    if (piece.type == PieceType::Unknown) spec.unknown_id = static_cast<int32_t>(spec.tokens.size());
    if (!is_bpe) spec.scores.push_back(piece.score);
    builder.append_token(piece.text);
  }
  if (is_bpe) imply_merges(pieces, builder);
  for (const Piece& piece : matched_whole) {
    if (builder.find(piece.text) >= 0)
      builder.whole_pieces.emplace_back(piece.text, piece.type == PieceType::Control);
  }
  return builder;
}

SpecBuilder read_sentencepiece(const VocabularyFile& file) { return convert_sentencepiece(file, 0, {}); }

/// Version 4 keeps a comma apart from the digit before it, as ALBERT's own code does.
SpecBuilder read_albert(const VocabularyFile& file) {
  SpecBuilder builder = read_sentencepiece(file);
  for (size_t id = 0; file.is_version_4 && id < builder.spec.scores.size(); ++id) {
    const std::string& piece = builder.spec.tokens[id];
    const char last_but_one = piece.size() > 1 ? piece[piece.size() - 2] : ' ';
    if (piece.ends_with(',') && last_but_one >= '0' && last_but_one <= '9') builder.spec.scores[id] -= 100;
  }
  return builder;
}

SpecBuilder read_xlm_roberta(const VocabularyFile& file) {
  using enum SentencePieceModel::PieceType;
  return convert_sentencepiece(
      file, 3, {{"<s>", 0, Control}, {"<pad>", 0, Control}, {"</s>", 0, Control}, {"<unk>", 0, Unknown}});
}

SpecBuilder read_camembert(const VocabularyFile& file) {
  using enum SentencePieceModel::PieceType;
  return convert_sentencepiece(file, 1,
                               {{"<s>NOTUSED", 0, Control},
                                {"<pad>", 0, Control},
                                {"</s>NOTUSED", 0, Control},
                                {"<unk>", 0, Unknown},
                                {"<unk>NOTUSED", -100, Control}});
}

/// What a class puts around a SentencePiece vocabulary's own character map.
struct UnigramSteps {
  std::vector<TokenizerStep> before_map;
  std::vector<TokenizerStep> after_map;
  std::vector<TokenizerStep> splitters;
  /// Where `add_prefix_space` is off, which only version 5 heeds.
  std::optional<StepKind> lesser_prefix;
  /// Version 5 takes this id for the unknown token, whichever the vocabulary names.
  std::optional<int32_t> fixed_unknown_id;
};

void add_unigram_steps(TokenizerSpec& spec, const TokenizerSettings& settings, const UnigramSteps& steps) {
  spec.normalizers.insert(spec.normalizers.begin(), steps.before_map.begin(), steps.before_map.end());
  spec.normalizers.insert(spec.normalizers.end(), steps.after_map.begin(), steps.after_map.end());
  spec.splitters = steps.splitters;
  const bool has_prefix = settings.is_version_4 || settings.flag("add_prefix_space", true);
  append_metaspace(spec.splitters, std::string(tokenize::kSpaceMark),
                   has_prefix ? StepKind::EnsurePrefix : steps.lesser_prefix, true);
  if (!settings.is_version_4) spec.unknown_id = steps.fixed_unknown_id.value_or(spec.unknown_id);
}

TokenizerStep squeeze_spaces(std::string_view replacement = " ") {
  return {StepKind::ReplacePattern, " {2,}", std::string(replacement)};
}

/// How version 4 converts a SentencePiece file, unless the class has a way of its own.
UnigramSteps version_4_steps() {
  return {.after_map = {{StepKind::StripRight}, squeeze_spaces(tokenize::kSpaceMark)}};
}

void add_albert_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  UnigramSteps steps{.before_map = straighten_quotes(), .fixed_unknown_id = 1};
  if (settings.is_version_4) {
    steps.after_map = {squeeze_spaces()};
  } else {
    steps.splitters = {{StepKind::SplitWhitespace}};
  }
  if (!settings.flag("keep_accents", false))
    steps.before_map.insert(steps.before_map.end(), {{StepKind::Nfkd}, {StepKind::DropMarks}});
  if (settings.flag("do_lower_case", true)) steps.before_map.push_back({StepKind::Lowercase});
  add_unigram_steps(spec, settings, steps);
}

void add_deberta_v2_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  UnigramSteps steps{.after_map = {{StepKind::StripRight}, squeeze_spaces()},
                     .lesser_prefix = StepKind::EnsureFirstPrefix};
  if (settings.flag("do_lower_case", false)) steps.before_map = {{StepKind::Lowercase}};
  if (settings.is_version_4) {
    steps.before_map.insert(steps.before_map.end(), {{StepKind::StripLeft}, {StepKind::StripRight}});
    steps.after_map = {squeeze_spaces()};
  } else if (spec.normalizers.empty()) {
    steps.after_map = {{StepKind::ReplacePattern, R"([\t-\r\x{85}\p{Z}]{2,}|[\n\r\t])", " "},
                       {StepKind::Nfc},
                       {StepKind::StripRight}};
  }
  if (settings.flag("split_by_punct", false))
    steps.splitters = {{StepKind::SplitPunctuation, "", "", Delimiter::Isolate}};
  add_unigram_steps(spec, settings, steps);
}

void add_bigbird_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  if (settings.is_version_4) return add_unigram_steps(spec, settings, version_4_steps());
  // Version 5 leaves the character map out.
  std::erase_if(spec.normalizers,
                [](const TokenizerStep& step) { return step.kind == StepKind::MapGraphemes; });
  add_unigram_steps(spec, settings,
                    {.after_map = {{StepKind::ReplacePattern, R"( +\z)", ""}, squeeze_spaces()}});
}

void add_xlm_roberta_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  const UnigramSteps steps{.splitters = {{StepKind::SplitWhitespace}}, .fixed_unknown_id = 3};
  add_unigram_steps(spec, settings, settings.is_version_4 ? version_4_steps() : steps);
}

void add_camembert_steps(TokenizerSpec& spec, const TokenizerSettings& settings) {
  const UnigramSteps steps{.splitters = {{StepKind::SplitWhitespace}}};
  add_unigram_steps(spec, settings, settings.is_version_4 ? version_4_steps() : steps);
}

constexpr SpecialNames kBertNames{"[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"};
constexpr SpecialNames kAlbertNames{"<unk>", "<pad>", "[CLS]", "[SEP]", "[MASK]"};
constexpr SpecialNames kRobertaNames{"<unk>", "<pad>", "<s>", "</s>", "<mask>"};
constexpr SpecialNames kMpnetNames{"[UNK]", "<pad>", "<s>", "</s>", "<mask>"};
constexpr SpecialNames kXlmNames{"<unk>", "<pad>", "</s>", "</s>", "<special1>"};
constexpr std::string_view kXlmExtras =
    "<s> <special0> <special2> <special3> <special4> <special5> <special6> <special7> <special8> <special9>";

using Template = TokenizerFamily::Template;
constexpr auto kNever = InReleases::None;
constexpr auto kInVersion4 = InReleases::Version4;
constexpr auto kAlways = InReleases::All;

constexpr TokenizerFamily kTokenizerFamilies[] = {
    {"bert convbert electra mobilebert squeezebert", SubwordModel::WordPiece, "vocab.txt", read_wordpiece,
     add_bert_steps, kBertNames, Template::Bert, kAlways},
    {"distilbert", SubwordModel::WordPiece, "vocab.txt", read_wordpiece, add_bert_steps, kBertNames},
    {"mpnet", SubwordModel::WordPiece, "vocab.txt", read_wordpiece, add_mpnet_steps, kMpnetNames,
     Template::Roberta, kNever, kAlways},
    {"roberta bart longformer", SubwordModel::Bpe, "vocab.json", read_byte_level, add_roberta_steps,
     kRobertaNames, Template::Roberta, kNever, kInVersion4},
    {"deberta", SubwordModel::Bpe, "vocab.json", read_byte_level, add_deberta_steps, kBertNames,
     Template::Deberta, kAlways, kInVersion4},
    {"xlm", SubwordModel::Bpe, "vocab.json", read_moses, add_xlm_steps, kXlmNames, Template::Xlm, kInVersion4,
     kNever, kXlmExtras},
    {"flaubert", SubwordModel::Bpe, "vocab.json", read_moses, add_flaubert_steps, kXlmNames, Template::Xlm,
     kInVersion4, kNever, kXlmExtras},
    {"albert", SubwordModel::Unigram, "spiece.model", read_albert, add_albert_steps, kAlbertNames,
     Template::Bert, kInVersion4, kInVersion4},
    {"bigbird", SubwordModel::Unigram, "spiece.model", read_sentencepiece, add_bigbird_steps, kAlbertNames,
     Template::Bert, kNever, kAlways, "<s> </s>"},
    {"debertav2", SubwordModel::Unigram, "spm.model", read_sentencepiece, add_deberta_v2_steps, kBertNames,
     Template::Bert, kAlways},
    {"xlmroberta", SubwordModel::Unigram, "sentencepiece.bpe.model", read_xlm_roberta, add_xlm_roberta_steps,
     kRobertaNames, Template::Fairseq, kNever, kInVersion4},
    {"camembert", SubwordModel::Unigram, "sentencepiece.bpe.model", read_camembert, add_camembert_steps,
     kRobertaNames, Template::Fairseq, kNever, kAlways, "<s>NOTUSED </s>NOTUSED <unk>NOTUSED"},
};

/// Classes that save all that they do in their tokenizer.json, by whether version 4 gave token types.
constexpr std::string_view kJsonClassesWithTypes = "pretrained tokenizersbackend herbert rembert";
constexpr std::string_view kJsonClassesWithoutTypes = "barthez gemma gpt2 gptneox llama qwen2 t5";

/// "XLMRobertaTokenizerFast" and "xlm-roberta" both give "xlmroberta".
std::string plain_class_name(std::string_view name) {
  std::string plain = utf8::fold_case(name);
  plain.resize(std::min(plain.size(), plain.find("tokenizer", 1)));
  std::erase_if(plain, [](char c) { return c == '-' || c == '_'; });
  return plain;
}

}  // namespace

TokenizerClass find_tokenizer_class(const Checkpoint& checkpoint, const TokenizerSettings& settings) {
  std::string name = plain_class_name(settings.class_name);
  if (name.empty() && checkpoint.has("vocab.txt")) name = "bert";
  if (name == "roformer") {
    fail(ErrorCode::Unsupported,
         "RoFormerTokenizer finds words with jieba, whose dictionary is not in the checkpoint, so the tokens "
         "would differ; export a copy without the tokenizer's files, to get a graph that takes token ids");
  }
  const auto* family = std::ranges::find_if(
      kTokenizerFamilies, [&](const TokenizerFamily& each) { return is_among(name, each.names); });
  // XLM's classes read no tokenizer.json, so one that stands alone was made by another class.
  if (family != std::end(kTokenizerFamilies) &&
      (family->framing != Template::Xlm || settings.states_class || checkpoint.has("vocab.json"))) {
    return {family, family->gives_types};
  }
  if (checkpoint.has("tokenizer.json")) {
    if (!settings.states_class || is_among(name, kJsonClassesWithTypes)) return {nullptr, kInVersion4};
    if (is_among(name, kJsonClassesWithoutTypes)) return {};
  }
  if (name.empty())
    fail(ErrorCode::BadInput, "nothing says which tokenizer its files are for; add the model's config.json");
  fail(ErrorCode::Unsupported,
       "textlite does not implement the tokenizer \"{}\"; if a tokenizer.json can describe it, save one, and "
       "set \"tokenizer_class\" to \"PreTrainedTokenizerFast\"",
       settings.class_name);
}

}  // namespace textlite::tokenizer_files
