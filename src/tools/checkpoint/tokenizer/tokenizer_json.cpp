#include <openssl/evp.h>

#include <algorithm>

#include "device/base/error.h"
#include "device/tokenize/step.h"
#include "tools/checkpoint/tokenizer/parts.h"

namespace textlite::tokenizer_files {
namespace {

using Steps = std::vector<TokenizerStep>;

constexpr std::string_view kGpt2Expression =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

[[noreturn]] void refuse(const Config& part, std::string_view what, std::string_view name) {
  fail(ErrorCode::Unsupported,
       "{}: textlite does not implement the {} \"{}\"; docs/tokenizers.md lists what it has", part.place(),
       what, name);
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
  const std::string text = value.as_text();
  std::string bytes(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()), reinterpret_cast<const uint8_t*>(text.data()),
                      static_cast<int>(text.size()));
  if (size < 0) fail(ErrorCode::Damaged, "{} is not base64; download the file again", value.place());
  bytes.resize(size - std::min<int>(size, text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0));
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
      if (c == '[' && in_brackets) refuse(value, "nested class in", expression);
      in_brackets = c == '[' || (in_brackets && c != ']');
      translated += c;
      continue;
    }
    const char escape = expression[++i];
    const std::string_view members = unicode_class(escape);
    const bool negated = !members.empty() && escape < 'a';
    if (escape == 'b' || escape == 'B' || (negated && in_brackets)) refuse(value, "expression", expression);
    if (members.empty()) {
      translated += {c, escape};
    } else {
      translated += in_brackets ? std::string(members) : fmt::format("[{}{}]", negated ? "^" : "", members);
    }
  }
  try {
    const tokenize::Pattern compiled(translated);
  } catch (const Error&) {
    refuse(value, "expression", expression);
  }
  return translated;
}

TokenizerStep matching_step(const Config& part, StepKind literal_kind, StepKind pattern_kind) {
  const Config pattern = part.at("pattern");
  if (pattern.has("String")) return {literal_kind, pattern.text("String")};
  return {pattern_kind, to_re2(pattern.at("Regex"))};
}

std::optional<StepKind> plain_normalizer(std::string_view type) {
  constexpr std::pair<std::string_view, StepKind> kKinds[] = {{"Lowercase", StepKind::Lowercase},
                                                              {"NFC", StepKind::Nfc},
                                                              {"NFD", StepKind::Nfd},
                                                              {"NFKC", StepKind::Nfkc},
                                                              {"NFKD", StepKind::Nfkd},
                                                              {"StripAccents", StepKind::DropMarks},
                                                              {"Nmt", StepKind::CleanNmt},
                                                              {"ByteLevel", StepKind::SpellBytes}};
  for (const auto& [name, kind] : kKinds) {
    if (name == type) return kind;
  }
  return std::nullopt;
}

Delimiter delimiter_rule(const Config& part) {
  const std::string behavior = part.text("behavior", "Isolated");
  const bool inverted = part.flag("invert", false);
  if (behavior == "Isolated") return Delimiter::Isolate;
  if (behavior == "Removed") return inverted ? Delimiter::KeepOnly : Delimiter::Remove;
  if (behavior == "Contiguous") return Delimiter::IsolateRuns;
  if (behavior == "MergedWithPrevious" && !inverted) return Delimiter::JoinPrevious;
  if (behavior == "MergedWithNext" && !inverted) return Delimiter::JoinNext;
  refuse(part, inverted ? "inverted split behavior" : "split behavior", behavior);
}

std::optional<StepKind> metaspace_prefix(const Config& part) {
  const std::string scheme = part.text("prepend_scheme", "always");
  if (scheme == "never" || !part.flag("add_prefix_space", true)) return std::nullopt;
  if (scheme != "always" && scheme != "first") refuse(part, "prepend scheme", scheme);
  return scheme == "first" ? StepKind::EnsureFirstPrefix : StepKind::EnsurePrefix;
}

class TokenizerJsonReader {
 public:
  explicit TokenizerJsonReader(std::optional<Config> settings) : settings_(std::move(settings)) {}

  Draft read(const Config& file) && {
    read_model(file.at("model"));
    for (const Config& entry :
         file.has("added_tokens") ? file.at("added_tokens").items() : std::vector<Config>()) {
      AddedToken flags = flags_of(entry, false);
      flags.id = id_in(entry.at("id"));
      draft_.add_token(entry.text("content"), flags);
    }
    if (const auto part = file.find("normalizer")) read_normalizer(*part);
    if (const auto part = file.find("pre_tokenizer")) read_splitter(*part);
    if (const auto part = file.find("post_processor")) read_post_processor(*part);
    if (const auto part = file.find("truncation"))
      spec().truncate_left = part->text("direction", "Right") == "Left";
    return std::move(draft_);
  }

 private:
  TokenizerSpec& spec() { return draft_.spec; }
  bool setting(std::string_view key, bool in_file) const {
    return settings_ ? settings_->flag(key, in_file) : in_file;
  }

  void read_normalizer(const Config& part) {
    const std::string type = part.text("type");
    Steps& steps = spec().normalizers;
    check_list_length(part, steps.size());
    if (const auto kind = plain_normalizer(type)) {
      steps.push_back({*kind});
    } else if (type == "Sequence") {
      for (const Config& inner : part.at("normalizers").items()) read_normalizer(inner);
    } else if (type == "BertNormalizer") {
      const bool lowercase = setting("do_lower_case", part.flag("lowercase", true));
      const Steps added =
          bert_normalizers(part.flag("clean_text", true),
                           setting("tokenize_chinese_chars", part.flag("handle_chinese_chars", true)),
                           setting("strip_accents", part.flag("strip_accents", lowercase)), lowercase);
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
      refuse(part, "normalizer", type);
    }
  }

  void read_splitter(const Config& part) {
    const std::string type = part.text("type");
    Steps& steps = spec().splitters;
    check_list_length(part, steps.size());
    if (type == "Sequence") {
      for (const Config& inner : part.at("pretokenizers").items()) read_splitter(inner);
    } else if (type == "BertPreTokenizer") {
      steps.push_back({StepKind::SplitBert});
    } else if (type == "WhitespaceSplit") {
      steps.push_back({StepKind::SplitWhitespace});
    } else if (type == "Whitespace") {
      steps.push_back({StepKind::SplitWordRuns});
    } else if (type == "Punctuation") {
      steps.push_back({StepKind::SplitPunctuation, "", "", delimiter_rule(part)});
    } else if (type == "Digits") {
      const bool singly = part.flag("individual_digits", false);
      steps.push_back({StepKind::SplitDigits, "", "", singly ? Delimiter::Isolate : Delimiter::IsolateRuns});
    } else if (type == "CharDelimiterSplit") {
      steps.push_back({StepKind::SplitText, part.text("delimiter"), "", Delimiter::Remove});
    } else if (type == "ByteLevel") {
      append_byte_level(steps, setting("add_prefix_space", part.flag("add_prefix_space", true)),
                        part.flag("use_regex", true));
    } else if (type == "Metaspace") {
      append_metaspace(steps, part.text("replacement"), metaspace_prefix(part), part.flag("split", true));
    } else if (type != "Split") {
      refuse(part, "pre-tokenizer", type);
    } else if (part.at("pattern").text("Regex", "") == kGpt2Expression &&
               delimiter_rule(part) == Delimiter::Isolate) {
      steps.push_back({StepKind::SplitGpt2});
    } else {
      steps.emplace_back(matching_step(part, StepKind::SplitText, StepKind::SplitPattern)).delimiter =
          delimiter_rule(part);
    }
  }

  // Old files do not name their model.
  static std::string model_type(const Config& model) {
    if (model.has("type")) return model.text("type");
    if (model.has("merges")) return "BPE";
    if (model.at("vocab").is_list()) return "Unigram";
    return model.has("continuing_subword_prefix") ? "WordPiece" : "WordLevel";
  }

  void read_model(const Config& model) {
    const std::string type = model_type(model);
    spec().byte_fallback = model.flag("byte_fallback", false);
    if (type == "Unigram") return read_unigram(model);
    if (type != "WordPiece" && type != "BPE" && type != "WordLevel") refuse(model, "model", type);
    draft_.put_tokens(model.at("vocab"));
    spec().continuation_prefix = model.text("continuing_subword_prefix", "");
    if (type == "BPE") return read_bpe(model);
    spec().model = type == "WordPiece" ? SubwordModel::WordPiece : SubwordModel::WholeWords;
    spec().unknown_id = draft_.require(model.text("unk_token"), "its token for unknown words");
    spec().max_word_length = model.size("max_input_chars_per_word", spec().max_word_length);
  }

  void read_unigram(const Config& model) {
    spec().model = SubwordModel::Unigram;
    for (const Config& entry : model.at("vocab").items()) {
      const std::vector<Config> piece = two_items(entry);
      draft_.append_token(piece[0].as_text());
      spec().scores.push_back(piece[1].as_number());
    }
    if (const auto unknown = model.find("unk_id")) spec().unknown_id = id_in(*unknown);
  }

  void read_bpe(const Config& model) {
    if (model.number("dropout", 0) != 0) refuse(model, "BPE option", "dropout");
    spec().model = SubwordModel::Bpe;
    spec().word_suffix = model.text("end_of_word_suffix", "");
    spec().fuse_unknown = model.flag("fuse_unk", false);
    spec().whole_words_first = model.flag("ignore_merges", false);
    if (model.has("unk_token")) spec().unknown_id = draft_.find(model.text("unk_token"));
    for (const Config& merge : model.at("merges").items()) {
      if (merge.is_list()) {
        const std::vector<Config> sides = two_items(merge);
        draft_.add_merge(sides[0].as_text(), sides[1].as_text());
      } else if (const std::string line = merge.as_text(); !line.starts_with("#version")) {
        const size_t space = line.find(' ');
        draft_.add_merge(line.substr(0, space), line.substr(space + 1));
      }
    }
  }

  static std::vector<TemplateItem> read_template(const Config& items, const Config& special_tokens) {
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

  void read_offset_trim(const Config& part) {
    if (!setting("trim_offsets", part.flag("trim_offsets", true))) return;
    const bool has_prefix = setting("add_prefix_space", part.flag("add_prefix_space", true));
    spec().offset_trim = has_prefix ? OffsetTrim::SpacesButPrefix : OffsetTrim::Spaces;
  }

  void read_post_processor(const Config& part) {
    const std::string type = part.text("type");
    const auto id_of = [&](std::string_view role) { return id_in(two_items(part.at(role))[1]); };
    if (type == "Sequence") {
      for (const Config& inner : part.at("processors").items()) read_post_processor(inner);
    } else if (type == "TemplateProcessing") {
      spec().single_template = read_template(part.at("single"), part.at("special_tokens"));
      spec().pair_template = read_template(part.at("pair"), part.at("special_tokens"));
    } else if (type == "BertProcessing") {
      frame_as_bert(spec(), id_of("cls"), id_of("sep"));
    } else if (type == "RobertaProcessing") {
      frame_as_roberta(spec(), id_of("cls"), id_of("sep"));
      read_offset_trim(part);
    } else if (type == "ByteLevel") {
      read_offset_trim(part);
    } else {
      refuse(part, "post-processor", type);
    }
  }

  std::optional<Config> settings_;
  Draft draft_;
};

}  // namespace

Draft read_tokenizer_json(const Config& file, const std::optional<Config>& settings) {
  return TokenizerJsonReader(settings).read(file);
}

}  // namespace textlite::tokenizer_files
