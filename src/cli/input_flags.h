#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "device/tasks/preprocessor.h"
#include "tools/jobs/evaluation.h"

/// The flags that say what a model is given, which several commands and Python share.
namespace textlite::cli {

/// The flags that say how to read a data file: `--text-column` and the rest. Optimum's names for them, such
/// as `--primary-key`, are accepted too.
void add_column_flags(Flags& flags, io::ReadOptions& options);

/// `--tokenizer` and `--signature`.
void add_model_flags(Flags& flags, ModelOptions& options);

/// `--prompt`, `--always-answer`, `--top-k` and `--threshold`.
void add_prediction_flags(Flags& flags, PredictOptions& options, std::optional<std::string>& prompt);

/// What `eval` takes beside its model and its data.
void add_evaluation_flags(Flags& flags, jobs::EvaluationOptions& options);

/// `--mode`, `--rerank` and `--candidates`.
void add_search_flags(Flags& flags, jobs::SearchChoices& choices);

/// What a new index may be given: `--language` and the rest.
void add_index_flags(Flags& flags, search::IndexOptions& options);

/// `--tokenizer` alone.
void add_tokenizer_flag(Flags& flags, bool& as_mediapipe);

/// `--choice` and `--choices`.
void add_choice_flags(Flags& flags, evaluate::ChoiceSource& choices);

}  // namespace textlite::cli
