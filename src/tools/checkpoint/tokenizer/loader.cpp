#include "tools/checkpoint/tokenizer/loader.h"

#include <algorithm>
#include <charconv>

#include "device/base/error.h"
#include "tools/checkpoint/tokenizer/families.h"
#include "tools/checkpoint/tokenizer/tokenizer_json.h"
#include "tools/io/text.h"

namespace textlite {
namespace tokenizer_files {
namespace {

constexpr size_t kVocabularyFileCount = 6;

// Hugging Face writes 1e30 for "no limit".
constexpr double kLongestRealLimit = 1e9;

std::string content_of(const Config& token) {
  return token.is_text() ? token.as_text() : token.text("content");
}

struct SpecialRole {
  std::string_view key;
  std::string_view SpecialNames::*name;
  int32_t SpecialIds::*id;
  /// Tried in turn for a tokenizer.json that comes with no names.
  std::string_view spellings;
};

// In the order in which transformers numbers those that are new.
constexpr SpecialRole kSpecialRoles[] = {
    {"unk_token", &SpecialNames::unknown, &SpecialIds::unknown, "[UNK] <unk>"},
    {"sep_token", &SpecialNames::sep, &SpecialIds::sep, "[SEP] </s>"},
    {"pad_token", &SpecialNames::pad, &SpecialIds::pad, "[PAD] <pad>"},
    {"cls_token", &SpecialNames::cls, &SpecialIds::cls, "[CLS] <s>"},
    {"mask_token", &SpecialNames::mask, &SpecialIds::mask, "[MASK] <mask>"}};

class TokenizerLoader {
 public:
  explicit TokenizerLoader(const Checkpoint& checkpoint) : checkpoint_(checkpoint) {}

  LoadedTokenizer load() && {
    TokenizerSpec& spec = builder_.spec;
    add_listed_tokens();
    add_special_tokens();
    add_whole_pieces();
    if (builds_steps_) {
      family_->add_steps(spec, settings_);
      add_family_template();
    }
    std::string warning = family_ == nullptr ? settle_end_tokens() : "";
    if (!gives_types()) {
      for (auto* items : {&spec.single_template, &spec.pair_template}) {
        for (TemplateItem& item : *items) item.type_id = 0;
      }
    }
    if (settings_.lowers_for_sentence_transformers && !spec.has_step(StepKind::Lowercase))
      spec.normalizers.insert(spec.normalizers.begin(), {StepKind::Lowercase});
    if (const auto side = settings_.find("truncation_side")) {
      if (!is_among(side->as_text(), "left right"))
        fail(ErrorCode::Damaged, "{} must be \"left\" or \"right\"; mend the file", side->place());
      spec.truncate_left = side->as_text() == "left";
    }
    return {.spec = std::move(builder_).finish(),
            .model_max_length = length_limit(),
            .gives_types = gives_types(),
            .warning = std::move(warning)};
  }

 private:
  SpecBuilder read_vocabulary() const {
    if (!from_json_) {
      if (settings_.is_version_4) settings_.refuse_slow_tokenizer_options();
      return family_->read_vocabulary(
          {checkpoint_, std::string(family_->vocabulary_file), settings_.is_version_4});
    }
    const Config file = checkpoint_.config("tokenizer.json");
    if (!builds_steps_) return read_tokenizer_json(file, family_ == nullptr ? nullptr : &settings_);
    SpecBuilder builder = read_json_vocabulary(file, !listed_tokens_);
    if (builder.spec.model != family_->model) {
      fail(ErrorCode::Unsupported,
           "tokenizer.json holds another kind of vocabulary than \"{}\" takes; if the file is right, set "
           "\"tokenizer_class\" to \"PreTrainedTokenizerFast\"",
           settings_.class_name);
    }
    return builder;
  }

  void add_listed_tokens() {
    std::vector<std::pair<std::string, AddedToken>> tokens;
    if (listed_tokens_) {
      for (const std::string& id : listed_tokens_->keys()) {
        const Config entry = listed_tokens_->at(id);
        AddedToken& flags = tokens.emplace_back(entry.text("content"), flags_of(entry, false)).second;
        std::from_chars(id.data(), id.data() + id.size(), flags.id);
      }
    } else if (checkpoint_.has("added_tokens.json")) {
      const Config listed = checkpoint_.config("added_tokens.json");
      for (const std::string& token : listed.keys()) {
        const auto id = static_cast<int32_t>(std::clamp<int64_t>(listed.integer(token), -1, kMostTokens));
        if (builder_.find_added(token) == nullptr)
          tokens.emplace_back(token, AddedToken{.id = id, .normalized = true});
      }
    }
    std::ranges::sort(tokens, {}, [](const auto& token) { return token.second.id; });
    for (const auto& [token, flags] : tokens) builder_.add_token(token, flags);
  }

  int32_t add_special(const std::string& token, const AddedToken& flags) {
    // added_tokens.json has no flags, so those that a token got there give way.
    const AddedToken* known = builder_.find_added(token);
    if (known == nullptr || (!known->special && !from_json_ && !listed_tokens_))
      builder_.add_token(token, flags);
    return builder_.find(token);
  }

  int32_t add_stated_special(const Config& token, bool swallows_space = false) {
    const AddedToken plain{.id = -1, .special = true, .strip_left = swallows_space};
    return add_special(content_of(token), token.is_text() ? plain : flags_of(token, true));
  }

  int32_t add_role(const SpecialRole& role) {
    const bool is_mask = role.key == "mask_token";
    const bool swallows_space =
        is_mask && family_ != nullptr && holds(family_->mask_swallows_space, settings_);
    if (const auto token = settings_.find(role.key)) return add_stated_special(*token, swallows_space);
    if (family_ != nullptr) {
      const std::string usual(family_->specials.*role.name);
      const AddedToken flags{.id = -1, .special = true, .strip_left = swallows_space};
      // In version 4 the class's own mask token replaces the file's, except for DeBERTa.
      if (swallows_space && settings_.is_version_4 && !listed_tokens_ && builder_.find(usual) >= 0 &&
          family_->framing != TokenizerFamily::Template::Deberta)
        builder_.add_token(usual, flags);
      // SentencePiece files do without a mask token.
      if (builder_.find(usual) >= 0 || (is_mask && !from_json_ && family_->model == SubwordModel::Unigram))
        return add_special(usual, flags);
    }
    if (builds_steps_) return -1;
    for (const std::string& spelling : io::split(role.spellings, " ")) {
      if (const int32_t id = builder_.find(spelling); id >= 0) return id;
    }
    return -1;
  }

  void add_special_tokens() {
    for (const std::string_view key : {"bos_token", "eos_token"}) {
      if (const auto token = settings_.find(key)) add_stated_special(*token);
    }
    SpecialIds& ids = builder_.spec.special_ids;
    for (const SpecialRole& role : kSpecialRoles) ids.*role.id = add_role(role);
    if (ids.unknown < 0) ids.unknown = builder_.spec.unknown_id;
    for (const Config& token : settings_.extra_special_tokens()) add_stated_special(token);
    if (!builds_steps_) return;
    for (const std::string& token : io::split(family_->extra_specials, " ")) {
      if (builder_.find(token) >= 0) add_special(token, {.special = true});
    }
  }

  void add_whole_pieces() {
    // In version 5 they are only the default for the extra special tokens.
    if (!settings_.is_version_4 && !settings_.extra_special_tokens().empty()) return;
    for (const auto& [piece, is_special] : builder_.whole_pieces) {
      if (builder_.find_added(piece) == nullptr) builder_.add_token(piece, {.special = is_special});
    }
  }

  int32_t id_of(std::string_view key, std::string_view usual) const {
    const std::optional<Config> stated = settings_.find(key);
    return builder_.require(stated ? content_of(*stated) : std::string(usual), "one of its special tokens");
  }

  void add_family_template() {
    using Template = TokenizerFamily::Template;
    TokenizerSpec& spec = builder_.spec;
    const SpecialNames& usual = family_->specials;
    if (spec.unknown_id < 0 && !spec.has_step(StepKind::SpellBytes))
      spec.unknown_id = id_of("unk_token", usual.unknown);
    const Template framing = family_->framing;
    if (framing == Template::Fairseq)
      return frame_as_roberta(spec, id_of("bos_token", "<s>"), id_of("eos_token", "</s>"));
    const int32_t first =
        framing == Template::Xlm ? id_of("bos_token", "<s>") : id_of("cls_token", usual.cls);
    const bool doubles_separator =
        framing == Template::Roberta || (framing == Template::Deberta && !settings_.is_version_4);
    (doubles_separator ? frame_as_roberta : frame_as_bert)(spec, first, id_of("sep_token", usual.sep));
  }

  /// Llama's and Gemma's classes obeyed `add_bos_token` and `add_eos_token` in version 4. Otherwise
  /// tokenizer.json decides. Returns a warning if the two differ at the end, where last-token pooling reads.
  std::string settle_end_tokens() {
    TokenizerSpec& spec = builder_.spec;
    const bool opens = spec.single_template.front().id >= 0;
    const bool closes = spec.single_template.back().id >= 0;
    const bool wants_opening = settings_.flag("add_bos_token", opens);
    const bool wants_closing = settings_.flag("add_eos_token", closes);
    const std::string& name = settings_.class_name;
    const bool obeys = settings_.is_version_4 && (name.starts_with("Llama") || name.starts_with("Gemma"));
    if (obeys && (wants_opening != opens || wants_closing != closes)) {
      const auto append_text = [&](std::vector<TemplateItem>& items, int32_t text) {
        if (wants_opening) items.push_back({id_of("bos_token", "<s>")});
        items.push_back({text});
        if (wants_closing) items.push_back({id_of("eos_token", "</s>")});
      };
      spec.single_template.clear();
      append_text(spec.single_template, TemplateItem::kFirstText);
      spec.pair_template = spec.single_template;
      append_text(spec.pair_template, TemplateItem::kSecondText);
    }
    if (wants_closing == closes) return "";
    return fmt::format(
        "\"add_eos_token\" is {} in tokenizer_config.json, but tokenizer.json {} a text with a token; "
        "textlite follows {}, as the release of transformers that saved the model does",
        wants_closing, closes ? "ends" : "does not end", obeys ? "the first" : "tokenizer.json");
  }

  bool gives_types() const {
    const std::optional<Config> names = settings_.find("model_input_names");
    if (!names) return holds(class_.gives_types, settings_);
    return std::ranges::count(names->items(), "token_type_ids", &Config::as_text) > 0;
  }

  std::optional<int64_t> length_limit() const {
    std::optional<Config> stated = settings_.find("model_max_length");
    if (!stated) stated = settings_.find("max_len");
    const double limit = stated ? stated->as_number() : 0;
    return limit >= 1 && limit <= kLongestRealLimit ? std::optional(static_cast<int64_t>(limit))
                                                    : std::nullopt;
  }

  const Checkpoint& checkpoint_;
  TokenizerSettings settings_{checkpoint_, sentence_encoder_config(checkpoint_)};
  TokenizerClass class_ = find_tokenizer_class(checkpoint_, settings_);
  const TokenizerFamily* family_ = class_.family;
  std::optional<Config> listed_tokens_ = settings_.find("added_tokens_decoder");
  bool from_json_ = (family_ == nullptr || family_->framing != TokenizerFamily::Template::Xlm) &&
                    checkpoint_.has("tokenizer.json");
  /// Version 4 ran the steps of a tokenizer.json. Version 5 takes only its vocabulary.
  bool builds_steps_ = family_ != nullptr && !(from_json_ && settings_.is_version_4);
  SpecBuilder builder_ = read_vocabulary();
};

}  // namespace
}  // namespace tokenizer_files

std::optional<LoadedTokenizer> load_tokenizer(const Checkpoint& checkpoint) {
  const auto vocabularies = io::at_most(tokenizer_files::kVocabularyFileCount, kTokenizerFiles);
  const auto is_present = [&](const char* file) { return checkpoint.has(file); };
  // Settings with no vocabulary that we know are a tokenizer that must be refused, not left out.
  if (std::ranges::none_of(vocabularies, is_present) && !is_present("tokenizer_config.json"))
    return std::nullopt;
  return in_context(fmt::format("the tokenizer of {}", checkpoint.name()),
                    [&] { return tokenizer_files::TokenizerLoader(checkpoint).load(); });
}

LoadedTokenizer load_tokenizer_json(const Checkpoint& checkpoint) {
  const Config file = checkpoint.config("tokenizer.json");
  LoadedTokenizer tokenizer{tokenizer_files::read_tokenizer_json(file, nullptr).finish()};
  tokenizer.spec.special_ids.unknown = tokenizer.spec.unknown_id;
  if (const auto cut = file.find("truncation")) tokenizer.model_max_length = cut->size("max_length");
  return tokenizer;
}

std::optional<Config> sentence_encoder_config(const Checkpoint& checkpoint) {
  for (const char* family : {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta"}) {
    const std::string file = fmt::format("sentence_{}_config.json", family);
    if (checkpoint.has(file)) return checkpoint.config(file);
  }
  return std::nullopt;
}

}  // namespace textlite
