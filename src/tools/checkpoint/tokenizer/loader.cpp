#include "tools/checkpoint/tokenizer/loader.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "device/base/error.h"
#include "tools/checkpoint/tokenizer/parts.h"

namespace textlite {
namespace tokenizer_files {
namespace {

constexpr std::array<std::string_view, 10> kTokenizerFiles{"tokenizer.json",
                                                           "vocab.txt",
                                                           "vocab.json",
                                                           "spiece.model",
                                                           "spm.model",
                                                           "sentencepiece.bpe.model",
                                                           "merges.txt",
                                                           "tokenizer_config.json",
                                                           "special_tokens_map.json",
                                                           "added_tokens.json"};
constexpr size_t kVocabularyFileCount = 6;

// Hugging Face writes 1e30 for "no limit".
constexpr double kLongestRealLimit = 1e9;

constexpr std::string_view kJiebaWarning =
    "RoFormer finds Chinese words with jieba, whose dictionary is not in the checkpoint. textlite takes the "
    "longest word in the model's vocabulary instead, so some Chinese text gets other tokens than in "
    "Hugging Face, and may get another answer.";

Config config_or_empty(const Checkpoint& checkpoint, const std::string& file) {
  return checkpoint.has(file) ? checkpoint.config(file) : Config::parse("{}", file);
}

std::string content_of(const Config& token) {
  return token.is_text() ? token.as_text() : token.text("content");
}

class TokenizerLoader {
 public:
  explicit TokenizerLoader(const Checkpoint& checkpoint)
      : checkpoint_(checkpoint),
        settings_(config_or_empty(checkpoint, "tokenizer_config.json")),
        // Newer checkpoints say everything in their settings, and the older files no longer count.
        is_legacy_(!settings_.has("added_tokens_decoder")),
        special_map_(is_legacy_ ? config_or_empty(checkpoint, "special_tokens_map.json") : settings_) {
    const Config model = config_or_empty(checkpoint, "config.json");
    class_name_ =
        settings_.text("tokenizer_class", model.text("tokenizer_class", model.text("model_type", "")));
    family_ = find_family(class_name_);
    if (class_name_.empty() && checkpoint.has("vocab.txt")) family_ = find_family("bert");
  }

  LoadedTokenizer load() && {
    read_vocabulary();
    add_listed_tokens();
    add_special_tokens();
    if (!from_json_) complete_from_family();
    LoadedTokenizer loaded;
    if (family_ == find_family("roformer")) {
      cut_words_as_roformer(draft_.spec);
      loaded.warnings.emplace_back(kJiebaWarning);
    }
    if (lowers_for_sentence_transformers())
      draft_.spec.normalizers.insert(draft_.spec.normalizers.begin(), {StepKind::Lowercase});
    if (settings_.has("truncation_side"))
      draft_.spec.truncate_left = settings_.text("truncation_side") == "left";
    const double limit = settings_.number("model_max_length", settings_.number("max_len", 0));
    if (limit >= 1 && limit <= kLongestRealLimit) loaded.model_max_length = static_cast<int64_t>(limit);
    loaded.spec = std::move(draft_).finish();
    return loaded;
  }

 private:
  void read_vocabulary() {
    if (const auto code = settings_.find("auto_map")) {
      fail(ErrorCode::Unsupported, "{} asks for custom code, which textlite does not run", code->place());
    }
    if (settings_.flag("split_special_tokens", false)) {
      fail(ErrorCode::Unsupported, "{}: textlite does not implement this option; remove it",
           settings_.at("split_special_tokens").place());
    }
    from_json_ =
        checkpoint_.has("tokenizer.json") &&
        (family_ == nullptr || family_->frame != Family::Frame::Xlm || !checkpoint_.has("vocab.json"));
    if (from_json_) {
      draft_ = read_tokenizer_json(checkpoint_.config("tokenizer.json"),
                                   family_ ? std::optional(settings_) : std::nullopt);
    } else if (family_ != nullptr) {
      draft_ = family_->read(checkpoint_, *family_, settings_);
    } else if (class_name_.empty()) {
      fail(ErrorCode::BadInput,
           "nothing says which tokenizer its files are for; add the model's config.json");
    } else {
      fail(ErrorCode::Unsupported,
           "textlite does not implement the tokenizer \"{}\"; if it can be saved as a tokenizer.json, add "
           "that file",
           class_name_);
    }
  }

  void add_listed_tokens() {
    std::vector<std::pair<std::string, AddedToken>> tokens;
    if (!is_legacy_) {
      const Config listed = settings_.at("added_tokens_decoder");
      for (const std::string& id : listed.keys()) {
        AddedToken& flags =
            tokens.emplace_back(listed.at(id).text("content"), flags_of(listed.at(id), false)).second;
        std::from_chars(id.data(), id.data() + id.size(), flags.id);
      }
    } else if (checkpoint_.has("added_tokens.json")) {
      const Config listed = checkpoint_.config("added_tokens.json");
      for (const std::string& token : listed.keys()) {
        const auto id = static_cast<int32_t>(std::clamp<int64_t>(listed.integer(token), -1, kMostTokens));
        if (draft_.find_added(token) == nullptr)
          tokens.emplace_back(token, AddedToken{.id = id, .normalized = true});
      }
    }
    std::sort(tokens.begin(), tokens.end(),
              [](const auto& a, const auto& b) { return a.second.id < b.second.id; });
    for (const auto& [token, flags] : tokens) draft_.add_token(token, flags);
  }

  std::optional<Config> stated(std::string_view key) const {
    return special_map_.has(key) ? special_map_.find(key) : settings_.find(key);
  }

  int32_t add_special(const std::string& token, const AddedToken& flags) {
    const AddedToken* known = draft_.find_added(token);
    if (known == nullptr || (!known->special && !from_json_ && is_legacy_)) draft_.add_token(token, flags);
    return draft_.find(token);
  }

  int32_t add_stated_special(const Config& token, bool swallows_space) {
    const AddedToken plain{.id = -1, .special = true, .strip_left = swallows_space};
    return add_special(content_of(token), token.is_text() ? plain : flags_of(token, true));
  }

  // A tokenizer.json has added its own special tokens, so there a usual name is only looked up.
  int32_t add_role(std::string_view key, std::string_view SpecialNames::*role) {
    const bool swallows_space =
        role == &SpecialNames::mask && family_ != nullptr && family_->mask_swallows_space;
    if (const auto token = stated(key)) return add_stated_special(*token, swallows_space);
    const std::string usual((family_ != nullptr ? family_ : find_family("bert"))->specials.*role);
    if (from_json_)
      return draft_.find(draft_.find(usual) >= 0 ? usual
                                                 : std::string(find_family("roberta")->specials.*role));
    // SentencePiece files do without a mask token.
    if (draft_.find(usual) < 0 && (role != &SpecialNames::mask || draft_.spec.scores.empty())) return -1;
    return add_special(usual, {.id = -1, .special = true, .strip_left = swallows_space});
  }

  void add_special_tokens() {
    for (const std::string_view key : {"bos_token", "eos_token"}) {
      if (const auto token = stated(key)) add_stated_special(*token, false);
    }
    // In the order in which Hugging Face numbers those that are new.
    SpecialIds& ids = draft_.spec.special_ids;
    ids.unknown = add_role("unk_token", &SpecialNames::unknown);
    ids.sep = add_role("sep_token", &SpecialNames::sep);
    ids.pad = add_role("pad_token", &SpecialNames::pad);
    ids.cls = add_role("cls_token", &SpecialNames::cls);
    ids.mask = add_role("mask_token", &SpecialNames::mask);
    if (ids.unknown < 0) ids.unknown = draft_.spec.unknown_id;
    for (const std::string_view key : {"additional_special_tokens", "extra_special_tokens"}) {
      const auto list = stated(key);
      if (!list || !list->is_list()) continue;
      for (const Config& token : list->items()) add_stated_special(token, false);
    }
  }

  void complete_from_family() {
    for (const std::string& token : words_in(family_->extra_specials)) {
      if (draft_.find(token) >= 0) add_special(token, {.special = true});
    }
    TokenizerSpec& spec = draft_.spec;
    const auto needed = [&](int32_t id, std::string_view usual) {
      return id >= 0 ? id : draft_.require(std::string(usual), "one of its special tokens");
    };
    if (spec.unknown_id < 0 && !spec.has_step(StepKind::SpellBytes)) {
      spec.unknown_id = needed(spec.special_ids.unknown, family_->specials.unknown);
    }
    int32_t first = needed(spec.special_ids.cls, family_->specials.cls);
    if (family_->frame == Family::Frame::Xlm) {
      const auto start = stated("bos_token");
      first = needed(-1, start ? content_of(*start) : "<s>");
    }
    const auto frame = family_->frame == Family::Frame::Roberta ? frame_as_roberta : frame_as_bert;
    frame(spec, first, needed(spec.special_ids.sep, family_->specials.sep));
  }

  bool lowers_for_sentence_transformers() const {
    if (draft_.spec.has_step(StepKind::Lowercase)) return false;
    for (const std::string_view name :
         {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta"}) {
      const std::string file = fmt::format("sentence_{}_config.json", name);
      if (checkpoint_.has(file)) return checkpoint_.config(file).flag("do_lower_case", false);
    }
    return false;
  }

  const Checkpoint& checkpoint_;
  Config settings_;
  bool is_legacy_;
  Config special_map_;
  std::string class_name_;
  const Family* family_ = nullptr;
  bool from_json_ = false;
  Draft draft_;
};

}  // namespace
}  // namespace tokenizer_files

std::optional<LoadedTokenizer> load_tokenizer(const Checkpoint& checkpoint) {
  const auto files = tokenizer_file_names().first(tokenizer_files::kVocabularyFileCount);
  if (std::none_of(files.begin(), files.end(),
                   [&](std::string_view file) { return checkpoint.has(std::string(file)); })) {
    return std::nullopt;
  }
  return in_context(fmt::format("the tokenizer of {}", checkpoint.name()),
                    [&] { return tokenizer_files::TokenizerLoader(checkpoint).load(); });
}

std::span<const std::string_view> tokenizer_file_names() { return tokenizer_files::kTokenizerFiles; }

}  // namespace textlite
