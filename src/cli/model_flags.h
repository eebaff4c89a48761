#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "tasks/preprocessor.h"

namespace textlite::cli {

/// `--tokenizer`, `--signature` and `--prompt`, for the commands that give texts to a model.
void add_model_flags(Flags& flags, ModelOptions& options, std::optional<std::string>& prompt);

/// A bare word that names none of the model's prompts was probably meant as a name.
void warn_of_unknown_prompt(const Manifest& manifest, const std::optional<std::string>& prompt,
                            Reporter& reporter);

}  // namespace textlite::cli
