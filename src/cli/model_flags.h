#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "device/tasks/preprocessor.h"

namespace textlite::cli {

/// `--tokenizer`, `--signature` and `--prompt`, for the commands that give texts to a model.
void add_model_flags(Flags& flags, ModelOptions& options, std::optional<std::string>& prompt);

/// `--tokenizer` alone.
void add_tokenizer_flag(Flags& flags, bool& as_mediapipe);

}  // namespace textlite::cli
