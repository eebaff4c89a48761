#include <algorithm>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/unicode.h"
#include "tools/checkpoint/tokenizer/parts.h"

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
    const std::string_view line = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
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

Draft read_wordpiece(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  for (const std::string_view option : {"do_basic_tokenize", "never_split"}) {
    const auto value = settings.find(option);
    if (value && (value->is_flag() ? !value->as_flag() : !value->items().empty())) {
      fail(ErrorCode::Unsupported, "{}: textlite does not implement this option; remove it", value->place());
    }
  }
  Draft draft;
  for (const std::string& line : vocabulary_file_lines(checkpoint, std::string(family.vocabulary_file)))
    draft.append_token(line);
  const bool lowercase = settings.flag("do_lower_case", true);
  draft.spec.normalizers = bert_normalizers(true, settings.flag("tokenize_chinese_chars", true),
                                            settings.flag("strip_accents", lowercase), lowercase);
  draft.spec.splitters = {{StepKind::SplitBert}};
  draft.spec.continuation_prefix = "##";
  if (family.frame == Family::Frame::Roberta) draft.spec.offset_trim = OffsetTrim::Spaces;
  return draft;
}

Draft read_byte_level(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  Draft draft;
  draft.spec.model = SubwordModel::Bpe;
  draft.put_tokens(checkpoint.config(std::string(family.vocabulary_file)));
  for (const auto& [left, right] : read_merges(checkpoint)) draft.add_merge(left, right);
  const bool has_prefix = settings.flag("add_prefix_space", false);
  append_byte_level(draft.spec.splitters, has_prefix, true);
  if (family.frame == Family::Frame::Roberta && settings.flag("trim_offsets", true)) {
    draft.spec.offset_trim = has_prefix ? OffsetTrim::SpacesButPrefix : OffsetTrim::Spaces;
  }
  return draft;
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

std::string moses_abbreviations(bool french) {
  std::string list;
  for (const std::string& word : words_in(french ? kFrenchAbbreviations : kEnglishAbbreviations)) {
    list.append(word).push_back('\0');
  }
  return list;
}

// These vocabularies leave out rare symbols that the merges still pass through.
Draft read_moses(const Checkpoint& checkpoint, const Family& family, bool french) {
  Draft draft;
  draft.spec.model = SubwordModel::Bpe;
  draft.spec.word_suffix = "</w>";
  draft.put_tokens(checkpoint.config(std::string(family.vocabulary_file)));
  for (const auto& [left, right] : read_merges(checkpoint)) {
    draft.spec.merges.push_back({draft.symbol(left), draft.symbol(right), draft.symbol(left + right)});
  }
  const std::string language = french ? "fr" : "en";
  draft.spec.normalizers = {{StepKind::MosesPunctuation, language}};
  draft.spec.splitters = {{StepKind::SplitMoses, language, moses_abbreviations(french)}};
  return draft;
}

Draft read_xlm(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  Draft draft = read_moses(checkpoint, family, false);
  if (settings.flag("do_lowercase_and_remove_accent", true)) {
    draft.spec.splitters.insert(
        draft.spec.splitters.end(),
        {{StepKind::LowercaseWords}, {StepKind::Nfd}, {StepKind::DropNonspacingMarks, "latest"}});
  }
  return draft;
}

std::vector<TokenizerStep> straighten_quotes() {
  return {{StepKind::Replace, "``", "\""}, {StepKind::Replace, "''", "\""}};
}

Draft read_flaubert(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  Draft draft = read_moses(checkpoint, family, true);
  std::vector<TokenizerStep> first = straighten_quotes();
  first.push_back({StepKind::Nfc});
  if (settings.flag("do_lowercase", false)) first.push_back({StepKind::LowercaseWords});
  draft.spec.normalizers.insert(draft.spec.normalizers.begin(), first.begin(), first.end());
  return draft;
}

SentencePieceModel read_sentencepiece(const Checkpoint& checkpoint, const Family& family) {
  const Bytes file = checkpoint.read(std::string(family.vocabulary_file));
  return in_context(family.vocabulary_file, [&] { return tokenize::parse_sentencepiece(file.text()); });
}

// Hugging Face converts a unigram model to its own, whose steps come after `before` and end with
// `splitters` and the space marks. It has no faithful conversion of a BPE model, which so runs as it is.
Draft convert_sentencepiece(const SentencePieceModel& model, const Config& settings,
                            std::vector<TokenizerStep> before, const std::vector<TokenizerStep>& after,
                            std::vector<TokenizerStep> splitters) {
  Draft draft;
  TokenizerSpec& spec = draft.spec;
  const TokenizerSpec native = describe_sentencepiece(model);
  if (model.algorithm == SentencePieceModel::Algorithm::Bpe) {
    spec = native;
    spec.tokens.clear();
    spec.normalizers.insert(spec.normalizers.begin(), before.begin(), before.end());
  } else {
    spec.model = SubwordModel::Unigram;
    spec.unknown_id = native.unknown_id;
    for (const auto& piece : model.pieces) spec.scores.push_back(piece.score);
    spec.normalizers = std::move(before);
    if (!model.character_map.empty())
      spec.normalizers.push_back({StepKind::MapGraphemes, model.character_map});
    spec.normalizers.insert(spec.normalizers.end(), after.begin(), after.end());
    spec.splitters = std::move(splitters);
    const auto prefix =
        settings.flag("add_prefix_space", true) ? std::optional(StepKind::EnsurePrefix) : std::nullopt;
    append_metaspace(spec.splitters, std::string(tokenize::kSpaceMark), prefix, true);
  }
  for (const auto& piece : model.pieces) draft.append_token(piece.text);
  return draft;
}

Draft read_albert(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  std::vector<TokenizerStep> before = straighten_quotes();
  if (!settings.flag("keep_accents", false))
    before.insert(before.end(), {{StepKind::Nfkd}, {StepKind::DropMarks}});
  if (settings.flag("do_lower_case", true)) before.push_back({StepKind::Lowercase});
  return convert_sentencepiece(read_sentencepiece(checkpoint, family), settings, before, {},
                               {{StepKind::SplitWhitespace}});
}

Draft read_deberta_v2(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  const SentencePieceModel model = read_sentencepiece(checkpoint, family);
  std::vector<TokenizerStep> before;
  if (settings.flag("do_lower_case", false)) before.push_back({StepKind::Lowercase});
  std::vector<TokenizerStep> after{{StepKind::StripRight}, {StepKind::ReplacePattern, " {2,}", " "}};
  if (model.character_map.empty()) {
    after = {{StepKind::ReplacePattern, R"([\t-\r\x{85}\p{Z}]{2,}|[\n\r\t])", " "},
             {StepKind::Nfc},
             {StepKind::StripRight}};
  }
  std::vector<TokenizerStep> splitters;
  if (settings.flag("split_by_punct", false))
    splitters.push_back({StepKind::SplitPunctuation, "", "", Delimiter::Isolate});
  return convert_sentencepiece(model, settings, before, after, splitters);
}

Draft read_bigbird(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  return convert_sentencepiece(
      read_sentencepiece(checkpoint, family), settings, {},
      {{StepKind::ReplacePattern, R"( +\z)", ""}, {StepKind::ReplacePattern, " {2,}", " "}}, {});
}

// Models from fairseq put special tokens of their own in place of the file's first `replaced` pieces.
Draft read_fairseq(const Checkpoint& checkpoint, const Family& family, const Config& settings,
                   size_t replaced, std::initializer_list<SentencePieceModel::Piece> specials) {
  SentencePieceModel model = read_sentencepiece(checkpoint, family);
  model.pieces.erase(model.pieces.begin(), model.pieces.begin() + std::min(replaced, model.pieces.size()));
  model.pieces.insert(model.pieces.begin(), specials);
  model.pieces.push_back({"<mask>", 0, SentencePieceModel::PieceType::Control});
  return convert_sentencepiece(model, settings, {}, {}, {{StepKind::SplitWhitespace}});
}

constexpr auto kControlPiece = SentencePieceModel::PieceType::Control;
constexpr auto kUnknownPiece = SentencePieceModel::PieceType::Unknown;

Draft read_xlm_roberta(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  return read_fairseq(checkpoint, family, settings, 3,
                      {{"<s>", 0, kControlPiece},
                       {"<pad>", 0, kControlPiece},
                       {"</s>", 0, kControlPiece},
                       {"<unk>", 0, kUnknownPiece}});
}

Draft read_camembert(const Checkpoint& checkpoint, const Family& family, const Config& settings) {
  return read_fairseq(checkpoint, family, settings, 1,
                      {{"<s>NOTUSED", 0, kControlPiece},
                       {"<pad>", 0, kControlPiece},
                       {"</s>NOTUSED", 0, kControlPiece},
                       {"<unk>", 0, kUnknownPiece},
                       {"<unk>NOTUSED", -100, kControlPiece}});
}

constexpr SpecialNames kBertNames{"[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"};
constexpr SpecialNames kAlbertNames{"<unk>", "<pad>", "[CLS]", "[SEP]", "[MASK]"};
constexpr SpecialNames kRobertaNames{"<unk>", "<pad>", "<s>", "</s>", "<mask>"};
constexpr SpecialNames kXlmNames{"<unk>", "<pad>", "</s>", "</s>", "<special1>"};
constexpr std::string_view kXlmExtras =
    "<s> <special0> <special2> <special3> <special4> <special5> <special6> <special7> <special8> <special9>";

using Frame = Family::Frame;
constexpr Family kTokenizerFamilies[] = {
    {"bert convbert distilbert electra mobilebert", "vocab.txt", read_wordpiece, kBertNames},
    {"roformer", "vocab.txt", read_wordpiece, kBertNames},
    {"mpnet", "vocab.txt", read_wordpiece, {"[UNK]", "<pad>", "<s>", "</s>", "<mask>"}, Frame::Roberta, true},
    {"roberta", "vocab.json", read_byte_level, kRobertaNames, Frame::Roberta, true},
    {"deberta", "vocab.json", read_byte_level, kBertNames, Frame::Bert, true},
    {"xlm", "vocab.json", read_xlm, kXlmNames, Frame::Xlm, false, kXlmExtras},
    {"flaubert", "vocab.json", read_flaubert, kXlmNames, Frame::Xlm, false, kXlmExtras},
    {"albert", "spiece.model", read_albert, kAlbertNames, Frame::Bert, true},
    {"bigbird", "spiece.model", read_bigbird, kAlbertNames, Frame::Bert, true, "<s> </s>"},
    {"debertav2", "spm.model", read_deberta_v2, kBertNames},
    {"xlmroberta", "sentencepiece.bpe.model", read_xlm_roberta, kRobertaNames, Frame::Roberta},
    {"camembert", "sentencepiece.bpe.model", read_camembert, kRobertaNames, Frame::Roberta, true,
     "<s>NOTUSED </s>NOTUSED <unk>NOTUSED"},
};

bool is_chinese_word(std::string_view token) {
  size_t length = 0;
  for (size_t position = 0; position < token.size(); ++length) {
    if (!tokenize::is_ideograph(utf8::next(token, position))) return false;
  }
  return length > 1;
}

}  // namespace

const Family* find_family(std::string_view name) {
  std::string plain = utf8::fold_case(name);
  plain.resize(std::min(plain.size(), plain.find("tokenizer")));
  std::erase_if(plain, [](char c) { return c == '-' || c == '_'; });
  for (const Family& family : kTokenizerFamilies) {
    const std::vector<std::string> names = words_in(family.names);
    if (std::find(names.begin(), names.end(), plain) != names.end()) return &family;
  }
  return nullptr;
}

void cut_words_as_roformer(TokenizerSpec& spec) {
  std::erase(spec.normalizers, TokenizerStep{StepKind::SpaceIdeographs});
  std::string words;
  for (const std::string& token : spec.tokens) {
    if (is_chinese_word(token)) words.append(token).push_back('\0');
  }
  spec.splitters = {{StepKind::SplitChinese, "", words}};
}

}  // namespace textlite::tokenizer_files
