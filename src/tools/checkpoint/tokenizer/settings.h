#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/checkpoint/checkpoint.h"

namespace textlite::tokenizer_files {

/// The arguments with which transformers constructs a checkpoint's tokenizer: those that
/// sentence-transformers passes, then special_tokens_map.json, then tokenizer_config.json.
class TokenizerSettings {
 public:
  /// Refuses a key that changes the tokens in a way that textlite does not implement.
  TokenizerSettings(const Checkpoint& checkpoint, const std::optional<Config>& sentence_encoder);

  std::optional<Config> find(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  /// Those that only the checkpoint names, beside the usual roles such as `unk_token`.
  std::vector<Config> extra_special_tokens() const;
  /// Version 4 obeyed these only where there was no tokenizer.json, and version 5 never does.
  void refuse_slow_tokenizer_options() const;

  /// The tokenizer's class, or else the model's type. May be empty.
  std::string class_name;
  bool states_class = false;
  /// Version 5 tokenizes some checkpoints otherwise, and a model knows only what it was tuned on.
  bool is_version_4 = false;
  bool lowers_for_sentence_transformers = false;

 private:
  /// The first that has a key decides.
  std::vector<Config> layers_;
};

}  // namespace textlite::tokenizer_files
