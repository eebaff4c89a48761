#include "cli/input_flags.h"

#include <algorithm>
#include <filesystem>

#include "cli/column_flags.h"
#include "device/base/error.h"
#include "tools/jobs/running.h"

namespace textlite::cli {
namespace {

/// A file that is there, or a misspelt name of one.
bool names_a_file(const std::string& text) {
  std::error_code absent;
  if (text.find_first_of("./") != std::string::npos && std::filesystem::is_regular_file(text, absent))
    return true;
  const auto has_extension = [&](const char* extension) { return text.ends_with(extension); };
  return text.find_first_of(" \n:") == std::string::npos &&
         std::ranges::any_of(std::initializer_list<const char*>{".txt", ".csv", ".tsv", ".jsonl"},
                             has_extension);
}

void add_asking_flags(Flags& flags, std::optional<std::string>& prompt, bool& always_answer) {
  flags.add("--prompt", prompt, "Put one of the model's prompts, or this text, before each text")
      .value_name("NAME|TEXT");
  flags.add("--always-answer", always_answer, "Give the best span even where the context holds no answer");
}

}  // namespace

void add_text_arguments(Flags& flags, io::TextSource& source, const char* help) {
  flags.add("TEXT", source.texts, help);
  flags.add("--input", source.input, "Read the texts from a data file; - is standard input")
      .value_name("FILE");
  flags.add("--text-file", source.text_files, "Read one whole text from a file; may be repeated")
      .value_name("FILE");
  add_column_flags(flags, source.columns);
  flags.add("--id-column", source.columns.id_column, "Copy this column to each JSON line as \"id\"")
      .value_name("COLUMN")
      .group("Data files");
}

void check_text_source(const io::TextSource& source) {
  io::require_usage(!source.texts.empty() + !source.text_files.empty() + !source.input.empty() == 1,
                    "give one of TEXT, --text-file FILE and --input FILE (- for standard input)");
  io::require_usage(source.columns.id_column.empty() || !source.input.empty(),
                    "--id-column needs --input FILE");
  io::require_usage(
      source.texts != std::vector<std::string>{"-"},
      "to read standard input, give --input - for a text a line, or --text-file - for one text");
  if (!source.texts.empty() && std::ranges::all_of(source.texts, names_a_file)) {
    refuse_file_as_text(source.texts[0], "--input for its rows, or --text-file for one whole text");
  }
}

void refuse_file_as_text(const std::string& text, const char* flag) {
  if (!names_a_file(text)) return;
  fail(ErrorCode::Usage,
       "'{}' is a file's name, and would be taken as the text itself; give it to {} (if the name is the "
       "text, put "
       "a space after it)",
       text, flag);
}

void add_prediction_flags(Flags& flags, PredictOptions& options, std::optional<std::string>& prompt) {
  flags.add("--top-k", options.top_k, "The most labels to give; 0 for all (default: 5)").value_name("K");
  flags.add("--threshold", options.threshold, "Drop labels and entities with a lower score")
      .value_name("SCORE");
  add_asking_flags(flags, prompt, options.always_answer);
}

void add_evaluation_flags(Flags& flags, jobs::EvaluationOptions& options) {
  add_asking_flags(flags, options.prompt, options.always_answer);
  add_column_flags(flags, options.columns);
}

void add_model_flags(Flags& flags, ModelOptions& options) {
  add_tokenizer_flag(flags, options.mediapipe_tokenizer);
  flags.add("--signature", options.signature, "Which of the model's signatures to run").value_name("NAME");
}

void add_tokenizer_flag(Flags& flags, bool& as_mediapipe) {
  flags.add_choice("--tokenizer", as_mediapipe, jobs::kTokenizers, "`mediapipe` gives what an app will see");
}

}  // namespace textlite::cli
