#include "tools/checkpoint/tokenizer/settings.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "device/base/error.h"
#include "tools/checkpoint/tokenizer/spec_builder.h"

namespace textlite::tokenizer_files {
namespace {

using Release = std::pair<long, long>;

/// Up to this release of transformers, a key that none of these lists has is known to have no effect.
constexpr Release kNewestKnownRelease{5, 27};

constexpr std::string_view kObeyedKeys =
    "add_prefix_space added_tokens_decoder additional_special_tokens do_lower_case do_lowercase "
    "do_lowercase_and_remove_accent extra_special_tokens keep_accents max_len model_input_names "
    "model_max_length model_specific_special_tokens split_by_punct strip_accents tokenize_chinese_chars "
    "tokenizer_class trim_offsets truncation_side";

/// They concern padding, decoding, chat or bookkeeping, or else the template overrides them.
constexpr std::string_view kInertKeys =
    "backend chat_control_tokens chat_template clean_up_tokenization_spaces do_basic_tokenize errors "
    "full_tokenizer_file id2lang is_local lang2id legacy local_files_only max_length name_or_path "
    "never_split pad_to_multiple_of pad_token_type_id padding_side processor_class remove_space "
    "response_template sanitize_control_tokens sp_model_kwargs special_tokens_map_file stride "
    "tokenizer_file truncation_strategy trust_remote_code unk_id use_fast vocab_type";

constexpr std::string_view kUnimplementedKeys =
    "fast_tokenizer_files gguf_file init_inputs merges post_processor split_special_tokens tokenizer_type "
    "vocab";

constexpr std::string_view kRoleKeys =
    "bos_token cls_token eos_token mask_token pad_token sep_token unk_token";

/// {0, 0} where the config does not say.
Release release_that_saved(const Config& model) {
  const std::string version = model.text("transformers_version", "");
  char* dot = nullptr;
  const long first = std::strtol(version.c_str(), &dot, 10);
  return {first, *dot == '.' ? std::strtol(dot + 1, nullptr, 10) : 0};
}

bool is_switched_on(const Config& value) { return !is_among(value.to_json(), "false [] {}"); }

[[noreturn]] void refuse_option(const Config& option) {
  refuse(option, "textlite does not implement this option; remove it");
}

void check_keys(const Config& file, Release release) {
  for (const std::string& key : file.keys()) {
    const std::optional<Config> value = file.find(key);
    if (!value || !is_switched_on(*value)) continue;
    if (key == "auto_map")
      fail(ErrorCode::Unsupported, "{} asks for custom code, which textlite does not run", value->place());
    if (is_among(key, kUnimplementedKeys)) refuse_option(*value);
    if (release <= kNewestKnownRelease || key.ends_with("_token")) continue;
    if (is_among(key, kObeyedKeys) || is_among(key, kInertKeys)) continue;
    fail(ErrorCode::Unsupported,
         "{}: textlite knows the options of transformers up to {}.{}, and not this one; remove it if it "
         "does not change the tokens",
         value->place(), kNewestKnownRelease.first, kNewestKnownRelease.second);
  }
}

}  // namespace

TokenizerSettings::TokenizerSettings(const Checkpoint& checkpoint,
                                     const std::optional<Config>& sentence_encoder) {
  const Config saved = checkpoint.config_or_empty("tokenizer_config.json");
  const Config model = checkpoint.config_or_empty("config.json");
  const Config sentence = sentence_encoder.value_or(Config::parse("{}", ""));
  lowers_for_sentence_transformers = sentence.flag("do_lower_case", false);
  for (const char* key : {"tokenizer_args", "processor_kwargs"}) {
    if (const auto passed = sentence.find(key); passed && layers_.empty()) layers_.push_back(*passed);
  }
  // A config that lists the added tokens says everything, and the older files no longer count.
  if (!saved.has("added_tokens_decoder"))
    layers_.push_back(checkpoint.config_or_empty("special_tokens_map.json"));
  layers_.push_back(saved);

  const Release release = release_that_saved(model);
  for (const Config& layer : layers_) check_keys(layer, release);

  // transformers wrote its version into configs before it wrote tokenizers' classes. So a checkpoint with
  // neither is older still, and one with only a class was put together by hand.
  is_version_4 = release.first == 0 ? !saved.has("tokenizer_class") : release.first < 5;
  // An adapter borrows its base's config, but version 5 leaves a mark on the tokenizer that it saves.
  if (is_version_4 && saved.has("backend") && checkpoint.has("adapter_config.json")) is_version_4 = false;

  const std::string model_type = model.text("model_type", "");
  class_name = saved.text("tokenizer_class", model.text("tokenizer_class", ""));
  // Version 5 distrusts the class that a ModernBERT checkpoint states.
  states_class = !class_name.empty() && (is_version_4 || model_type != "modernbert");
  if (!states_class) class_name = model_type;
}

std::optional<Config> TokenizerSettings::find(std::string_view key) const {
  const auto layer = std::ranges::find_if(layers_, [&](const Config& each) { return each.has(key); });
  return layer == layers_.end() ? std::nullopt : layer->find(key);
}

bool TokenizerSettings::flag(std::string_view key, bool fallback) const {
  const std::optional<Config> value = find(key);
  return value ? value->as_flag() : fallback;
}

std::vector<Config> TokenizerSettings::extra_special_tokens() const {
  std::vector<Config> tokens;
  const auto add = [&](const std::optional<Config>& token) {
    if (token && (token->is_text() || token->is_object())) tokens.push_back(*token);
  };
  for (const Config& layer : layers_) {
    for (const std::string& key : layer.keys()) {
      if (key.ends_with("_token") && !is_among(key, kRoleKeys)) add(find(key));
    }
  }
  for (const char* key :
       {"model_specific_special_tokens", "additional_special_tokens", "extra_special_tokens"}) {
    const std::optional<Config> group = find(key);
    if (!group) continue;
    if (group->is_list()) {
      for (const Config& token : group->items()) add(token);
    } else {
      for (const std::string& name : group->keys()) add(group->find(name));
    }
  }
  return tokens;
}

void TokenizerSettings::refuse_slow_tokenizer_options() const {
  for (const char* key : {"do_basic_tokenize", "remove_space"}) {
    if (const auto value = find(key); value && !is_switched_on(*value)) refuse_option(*value);
  }
  for (const char* key : {"never_split", "sp_model_kwargs"}) {
    if (const auto value = find(key); value && is_switched_on(*value)) refuse_option(*value);
  }
}

}  // namespace textlite::tokenizer_files
