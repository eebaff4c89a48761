#include "tools/checkpoint/tokenizer/tokenizer_json.h"

#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/step.h"

namespace textlite::tokenizer_files {
namespace {

using Steps = std::vector<TokenizerStep>;

constexpr std::string_view kGpt2Expression =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// The most digits in a word, if the expression is Qwen's or Llama 3's.
std::optional<std::string> digits_as_qwen(const std::string& expression) {
  constexpr std::string_view kBefore = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})";
  constexpr std::string_view kAfter = R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
  if (expression == fmt::format("{}{}", kBefore, kAfter)) return "1";
  if (expression == fmt::format("{}{{1,3}}{}", kBefore, kAfter)) return "3";
  return std::nullopt;
}

/// Of the file and of its parts. Padding and decoding are read past, since they change no token.
constexpr std::string_view kTokenizerJsonKeys =
    "version truncation padding added_tokens normalizer pre_tokenizer post_processor decoder model type "
    "normalizers clean_text handle_chinese_chars strip_accents lowercase strip_left strip_right prepend "
    "pattern content precompiled_charsmap "
    "pretokenizers behavior invert individual_digits delimiter add_prefix_space trim_offsets use_regex "
    "replacement str_rep prepend_scheme split "
    "vocab merges unk_token unk_id continuing_subword_prefix end_of_word_suffix max_input_chars_per_word "
    "dropout fuse_unk byte_fallback ignore_merges "
    "processors single pair special_tokens cls sep";

[[noreturn]] void refuse_part(const Config& part, std::string_view what, std::string_view name) {
  fail(ErrorCode::Unsupported,
       "{}: textlite does not implement the {} \"{}\"; docs/reference/checkpoints.md lists what it has",
       part.place(), what, name);
}

void refuse_unknown_fields(const Config& part) {
  for (const std::string& key : part.keys()) {
    if (part.has(key) && !is_among(key, kTokenizerJsonKeys)) refuse_part(part, "field", key);
  }
}

/// Far past what the stored form takes. It stops patterns being compiled, and templates expanded, without
/// end.
void check_list_length(const Config& part, size_t length) {
  constexpr size_t kLongestList = 256;
  if (length > kLongestList) {
    fail(ErrorCode::TooLarge, "{} is past the limit of {} steps or template items; save the tokenizer again",
         part.place(), kLongestList);
  }
}

int32_t id_in(const Config& number) {
  const int64_t id = number.as_integer();
  if (id < 0 || id >= kMostTokens)
    fail(ErrorCode::Damaged, "{} is not an id; save the tokenizer again", number.place());
  return id;
}

std::vector<Config> two_items(const Config& list) {
  std::vector<Config> items = list.items();
  if (items.size() != 2)
    fail(ErrorCode::Damaged, "{} should hold two values; save the tokenizer again", list.place());
  return items;
}

std::string from_base64(const Config& value) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text = value.as_text();
  text.erase(text.find_last_not_of('=') + 1);
  std::string bytes;
  uint32_t bits = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t digit = kDigits.find(text[at]);
    if (digit == std::string::npos)
      fail(ErrorCode::Damaged, "{} is not base64; download the file again", value.place());
    bits = bits << 6 | digit;
    if (at % 4 != 0) bytes += static_cast<char>(bits >> (6 - 2 * (at % 4)));
  }
  return bytes;
}

// What \s, \d and \w stand for in Hugging Face's expressions. In RE2's they are ASCII.
std::string_view unicode_class(char escape) {
  if (escape == 's' || escape == 'S') return R"(\t-\r\x{85}\p{Z})";
  if (escape == 'd' || escape == 'D') return R"(\p{Nd})";
  return escape == 'w' || escape == 'W' ? R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc})" : "";
}

std::string to_re2(const Config& value) {
  const std::string expression = value.as_text();
  std::string translated = "(?m)";
  bool in_brackets = false;
  for (size_t i = 0; i < expression.size(); ++i) {
    const char c = expression[i];
    if (c != '\\') {
      if (c == '[' && in_brackets) refuse_part(value, "nested class in", expression);
      in_brackets = c == '[' || (in_brackets && c != ']');
      translated += c;
      continue;
    }
    const char escape = expression[++i];
    const std::string_view members = unicode_class(escape);
    const bool negated = !members.empty() && escape < 'a';
    if (escape == 'b' || escape == 'B' || (negated && in_brackets))
      refuse_part(value, "expression", expression);
    if (members.empty()) {
      translated += {c, escape};
    } else {
      translated += in_brackets ? std::string(members) : fmt::format("[{}{}]", negated ? "^" : "", members);
    }
  }
  try {
    const tokenize::Step compiled({StepKind::SplitPattern, translated});
  } catch (const Error&) {
    refuse_part(value, "expression", expression);
  }
  return translated;
}

TokenizerStep matching_step(const Config& part, StepKind literal_kind, StepKind pattern_kind) {
  const Config pattern = part.at("pattern");
  if (pattern.has("String")) return {literal_kind, pattern.text("String")};
  return {pattern_kind, to_re2(pattern.at("Regex"))};
}

/// The normalizers and pre-tokenizers that are one step with no options.
const std::map<std::string_view, StepKind> kPlainNormalizers{{"Lowercase", StepKind::Lowercase},
                                                             {"NFC", StepKind::Nfc},
                                                             {"NFD", StepKind::Nfd},
                                                             {"NFKC", StepKind::Nfkc},
                                                             {"NFKD", StepKind::Nfkd},
                                                             {"StripAccents", StepKind::DropMarks},
                                                             {"Nmt", StepKind::CleanNmt},
                                                             {"ByteLevel", StepKind::SpellBytes}};
const std::map<std::string_view, StepKind> kPlainSplitters{{"BertPreTokenizer", StepKind::SplitBert},
                                                           {"WhitespaceSplit", StepKind::SplitWhitespace},
                                                           {"Whitespace", StepKind::SplitWordRuns}};

Delimiter delimiter_rule(const Config& part) {
  const std::string behavior = part.text("behavior", "Isolated");
  const bool inverted = part.flag("invert", false);
  if (behavior == "Isolated") return Delimiter::Isolate;
  if (behavior == "Removed") return inverted ? Delimiter::KeepOnly : Delimiter::Remove;
  if (behavior == "Contiguous") return Delimiter::IsolateRuns;
  if (behavior == "MergedWithPrevious" && !inverted) return Delimiter::JoinPrevious;
  if (behavior == "MergedWithNext" && !inverted) return Delimiter::JoinNext;
  refuse_part(part, inverted ? "inverted split behavior" : "split behavior", behavior);
}

std::optional<StepKind> metaspace_prefix(const Config& part) {
  const std::string scheme = part.text("prepend_scheme", "always");
  if (scheme == "never" || !part.flag("add_prefix_space", true)) return std::nullopt;
  if (scheme != "always" && scheme != "first") refuse_part(part, "prepend scheme", scheme);
  return scheme == "first" ? StepKind::EnsureFirstPrefix : StepKind::EnsurePrefix;
}

bool adds_prefix_space(const Config& part, const TokenizerSettings* switches) {
  return switches != nullptr ? switches->flag("add_prefix_space", false)
                             : part.flag("add_prefix_space", true);
}

Steps read_bert_normalizer(const Config& part, const TokenizerSettings* switches) {
  const auto chosen = [&](std::string_view in_file, std::string_view in_settings, bool usual) {
    return switches != nullptr ? switches->flag(in_settings, usual) : part.flag(in_file, usual);
  };
  const bool lowercase = chosen("lowercase", "do_lower_case", true);
  // MPNet's class has no switch for ideographs.
  const bool is_mpnet = switches != nullptr && utf8::fold_case(switches->class_name).starts_with("mpnet");
  return bert_normalizers(part.flag("clean_text", true),
                          is_mpnet ? part.flag("handle_chinese_chars", true)
                                   : chosen("handle_chinese_chars", "tokenize_chinese_chars", true),
                          chosen("strip_accents", "strip_accents", lowercase), lowercase);
}

// The switches never reach into a Sequence.
void read_normalizer(const Config& part, const TokenizerSettings* switches, Steps& steps) {
  const std::string type = part.text("type");
  check_list_length(part, steps.size());
  if (kPlainNormalizers.contains(type)) {
    steps.push_back({kPlainNormalizers.at(type)});
  } else if (type == "Sequence") {
    for (const Config& inner : part.at("normalizers").items()) read_normalizer(inner, nullptr, steps);
  } else if (type == "BertNormalizer") {
    const Steps added = read_bert_normalizer(part, switches);
    steps.insert(steps.end(), added.begin(), added.end());
  } else if (type == "Strip") {
    if (part.flag("strip_left", true)) steps.push_back({StepKind::StripLeft});
    if (part.flag("strip_right", true)) steps.push_back({StepKind::StripRight});
  } else if (type == "Prepend") {
    steps.push_back({StepKind::Prepend, part.text("prepend")});
  } else if (type == "Replace") {
    steps.emplace_back(matching_step(part, StepKind::Replace, StepKind::ReplacePattern)).replacement =
        part.text("content");
  } else if (type == "Precompiled") {
    if (const auto map = part.find("precompiled_charsmap"))
      steps.push_back({StepKind::MapGraphemes, from_base64(*map)});
  } else {
    refuse_part(part, "normalizer", type);
  }
  refuse_unknown_fields(part);
}

void read_splitter(const Config& part, const TokenizerSettings* switches, Steps& steps) {
  const std::string type = part.text("type");
  check_list_length(part, steps.size());
  if (type == "Sequence") {
    for (const Config& inner : part.at("pretokenizers").items()) read_splitter(inner, nullptr, steps);
  } else if (kPlainSplitters.contains(type)) {
    steps.push_back({kPlainSplitters.at(type)});
  } else if (type == "Punctuation") {
    steps.push_back({StepKind::SplitPunctuation, "", "", delimiter_rule(part)});
  } else if (type == "Digits") {
    const bool singly = part.flag("individual_digits", false);
    steps.push_back({StepKind::SplitDigits, "", "", singly ? Delimiter::Isolate : Delimiter::IsolateRuns});
  } else if (type == "CharDelimiterSplit") {
    steps.push_back({StepKind::SplitText, part.text("delimiter"), "", Delimiter::Remove});
  } else if (type == "ByteLevel") {
    append_byte_level(steps, adds_prefix_space(part, switches), part.flag("use_regex", true));
  } else if (type == "Metaspace") {
    append_metaspace(steps, part.text("replacement"), metaspace_prefix(part), part.flag("split", true));
  } else if (type != "Split") {
    refuse_part(part, "pre-tokenizer", type);
  } else if (part.at("pattern").text("Regex", "") == kGpt2Expression &&
             delimiter_rule(part) == Delimiter::Isolate) {
    steps.push_back({StepKind::SplitGpt2});
  } else if (const auto digits = digits_as_qwen(part.at("pattern").text("Regex", ""));
             digits && delimiter_rule(part) == Delimiter::Isolate) {
    steps.push_back({StepKind::SplitQwen, *digits});
  } else {
    steps.emplace_back(matching_step(part, StepKind::SplitText, StepKind::SplitPattern)).delimiter =
        delimiter_rule(part);
  }
  refuse_unknown_fields(part);
}

// Old files do not name their model.
std::string model_type(const Config& model) {
  if (model.has("type")) return model.text("type");
  if (model.has("merges")) return "BPE";
  if (model.at("vocab").is_list()) return "Unigram";
  return model.has("continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

void read_unigram(const Config& model, SpecBuilder& builder) {
  TokenizerSpec& spec = builder.spec;
  spec.model = SubwordModel::Unigram;
  for (const Config& entry : model.at("vocab").items()) {
    const std::vector<Config> piece = two_items(entry);
    builder.append_token(piece[0].as_text());
    spec.scores.push_back(piece[1].as_number());
  }
  if (const auto unknown = model.find("unk_id")) spec.unknown_id = id_in(*unknown);
}

void read_bpe(const Config& model, SpecBuilder& builder) {
  TokenizerSpec& spec = builder.spec;
  if (model.number("dropout", 0) != 0) refuse_part(model, "BPE option", "dropout");
  spec.model = SubwordModel::Bpe;
  spec.word_suffix = model.text("end_of_word_suffix", "");
  spec.fuse_unknown = model.flag("fuse_unk", false);
  spec.whole_words_first = model.flag("ignore_merges", false);
  if (model.has("unk_token")) spec.unknown_id = builder.find(model.text("unk_token"));
  for (const Config& merge : model.at("merges").items()) {
    if (merge.is_list()) {
      const std::vector<Config> sides = two_items(merge);
      builder.add_merge(sides[0].as_text(), sides[1].as_text());
    } else if (const std::string line = merge.as_text(); !line.starts_with("#version")) {
      const size_t space = line.find(' ');
      builder.add_merge(line.substr(0, space), line.substr(space + 1));
    }
  }
}

void read_model(const Config& model, SpecBuilder& builder) {
  TokenizerSpec& spec = builder.spec;
  const std::string type = model_type(model);
  spec.byte_fallback = model.flag("byte_fallback", false);
  if (!is_among(type, "WordPiece BPE Unigram WordLevel")) refuse_part(model, "model", type);
  refuse_unknown_fields(model);
  if (type == "Unigram") return read_unigram(model, builder);
  builder.put_tokens(model.at("vocab"));
  spec.continuation_prefix = model.text("continuing_subword_prefix", "");
  if (type == "BPE") return read_bpe(model, builder);
  spec.model = type == "WordPiece" ? SubwordModel::WordPiece : SubwordModel::WholeWords;
  spec.unknown_id = builder.require(model.text("unk_token"), "its token for unknown words");
  spec.max_word_length = model.size("max_input_chars_per_word", spec.max_word_length);
}

std::vector<TemplateItem> read_template(const Config& items, const Config& special_tokens) {
  std::vector<TemplateItem> result;
  for (const Config& item : items.items()) {
    check_list_length(item, result.size());
    const Config part = item.at(item.has("Sequence") ? "Sequence" : "SpecialToken");
    const int32_t type_id = id_in(part.at("type_id"));
    if (item.has("Sequence")) {
      result.push_back(
          {part.text("id") == "A" ? TemplateItem::kFirstText : TemplateItem::kSecondText, type_id});
      continue;
    }
    for (const Config& id : special_tokens.at(part.text("id")).at("ids").items())
      result.push_back({id_in(id), type_id});
  }
  check_list_length(items, result.size());
  return result;
}

OffsetTrim read_offset_trim(const Config& part, const TokenizerSettings* switches, OffsetTrim earlier) {
  const bool trims =
      switches != nullptr ? switches->flag("trim_offsets", true) : part.flag("trim_offsets", true);
  if (!trims) return earlier;
  return adds_prefix_space(part, switches) ? OffsetTrim::SpacesButPrefix : OffsetTrim::Spaces;
}

void read_post_processor(const Config& part, const TokenizerSettings* switches, TokenizerSpec& spec) {
  const std::string type = part.text("type");
  const auto id_of = [&](std::string_view role) { return id_in(two_items(part.at(role))[1]); };
  if (type == "Sequence") {
    for (const Config& inner : part.at("processors").items()) read_post_processor(inner, nullptr, spec);
  } else if (type == "TemplateProcessing") {
    spec.single_template = read_template(part.at("single"), part.at("special_tokens"));
    spec.pair_template = read_template(part.at("pair"), part.at("special_tokens"));
  } else if (type == "BertProcessing") {
    frame_as_bert(spec, id_of("cls"), id_of("sep"));
  } else if (type == "RobertaProcessing") {
    frame_as_roberta(spec, id_of("cls"), id_of("sep"));
    spec.offset_trim = read_offset_trim(part, switches, spec.offset_trim);
  } else if (type == "ByteLevel") {
    spec.offset_trim = read_offset_trim(part, switches, spec.offset_trim);
  } else {
    refuse_part(part, "post-processor", type);
  }
  refuse_unknown_fields(part);
}

SpecBuilder read_model_and_tokens(const Config& file, bool with_added_tokens) {
  refuse_unknown_fields(file);
  if (const std::string version = file.text("version", "1.0"); version != "1.0")
    refuse_part(file, "format version", version);
  SpecBuilder builder;
  read_model(file.at("model"), builder);
  if (const auto part = file.find("truncation"))
    builder.spec.truncate_left = part->text("direction", "Right") == "Left";
  if (!with_added_tokens) return builder;
  for (const Config& entry : file.items("added_tokens")) {
    AddedToken flags = flags_of(entry, false);
    flags.id = id_in(entry.at("id"));
    builder.add_token(entry.text("content"), flags);
  }
  return builder;
}

}  // namespace

SpecBuilder read_tokenizer_json(const Config& file, const TokenizerSettings* switches) {
  SpecBuilder builder = read_model_and_tokens(file, true);
  if (const auto part = file.find("normalizer")) read_normalizer(*part, switches, builder.spec.normalizers);
  if (const auto part = file.find("pre_tokenizer")) read_splitter(*part, switches, builder.spec.splitters);
  if (const auto part = file.find("post_processor")) read_post_processor(*part, switches, builder.spec);
  return builder;
}

SpecBuilder read_json_vocabulary(const Config& file, bool with_added_tokens) {
  SpecBuilder builder = read_model_and_tokens(file, with_added_tokens);
  // The class makes its model anew, with no options.
  TokenizerSpec& kept = builder.spec;
  kept.continuation_prefix = kept.word_suffix = "";
  kept.byte_fallback = kept.fuse_unknown = kept.whole_words_first = false;
  kept.max_word_length = TokenizerSpec().max_word_length;
  if (kept.model != SubwordModel::Unigram) {
    kept.unknown_id = -1;
  } else if (const auto part = file.find("normalizer")) {
    for (const Config& step : part->has("normalizers") ? part->items("normalizers") : std::vector{*part}) {
      if (step.text("type") == "Precompiled" && kept.normalizers.empty())
        read_normalizer(step, nullptr, kept.normalizers);
    }
  }
  return builder;
}

}  // namespace textlite::tokenizer_files
