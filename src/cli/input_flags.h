#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "device/tasks/preprocessor.h"
#include "tools/io/batches.h"
#include "tools/jobs/evaluation.h"

/// The flags of the commands that give texts to a model.
namespace textlite::cli {

/// TEXT, `--text-file`, `--input` and its columns. Declare any positional argument before TEXT first.
void add_text_arguments(Flags& flags, io::TextSource& source, const char* help = "The texts");

/// Throws ErrorCode::Usage unless the texts come from just one place, or if a TEXT is a file's name.
void check_text_source(const io::TextSource& source);

/// Throws ErrorCode::Usage if the text is a file's name, which was meant for `flag`.
void refuse_file_as_text(const std::string& text, const char* flag);

/// `--tokenizer` and `--signature`.
void add_model_flags(Flags& flags, ModelOptions& options);

/// `--prompt`, `--always-answer`, `--top-k` and `--threshold`.
void add_prediction_flags(Flags& flags, PredictOptions& options, std::optional<std::string>& prompt);

/// What `eval` takes beside its model and its data.
void add_evaluation_flags(Flags& flags, jobs::EvaluationOptions& options);

/// `--tokenizer` alone.
void add_tokenizer_flag(Flags& flags, bool& as_mediapipe);

}  // namespace textlite::cli
