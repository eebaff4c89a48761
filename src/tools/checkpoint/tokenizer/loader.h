#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/tokenize/spec.h"
#include "tools/checkpoint/checkpoint.h"

namespace textlite {

struct LoadedTokenizer {
  TokenizerSpec spec;
  /// Absent where the checkpoint states no real limit.
  std::optional<int64_t> model_max_length;
  /// Whole sentences for the user, about where tokens will differ from Hugging Face's.
  std::vector<std::string> warnings;
};

/// Reads the tokenizer as the release of transformers that saved it does, with sentence-transformers'
/// arguments. Absent if the checkpoint has none. What textlite does not implement is refused by name.
std::optional<LoadedTokenizer> load_tokenizer(const Checkpoint& checkpoint);

/// Every file that may be part of a checkpoint's tokenizer.
std::span<const std::string_view> tokenizer_file_names();

}  // namespace textlite
