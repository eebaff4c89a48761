#include "cli/input_flags.h"

namespace textlite::cli {
namespace {

void add_asking_flags(Flags& flags, std::optional<std::string>& prompt, bool& always_answer) {
  flags.add("--prompt NAME|TEXT", prompt, "Put one of the model's prompts, or this text, before each text");
  flags.add("--always-answer", always_answer, "Give the best span even where the context holds no answer");
}

}  // namespace

void add_column_flags(Flags& flags, io::ReadOptions& options) {
  flags.read_options = &options;
  flags.start_group("Data files");
  flags.add("--text-column COLUMN", options.text_column,
            "The text, question or picture: a name, or a number from 1");
  flags.add("--pair-column COLUMN", options.pair_column, "The second text, or the context of a question");
  flags.add("--label-column COLUMN", options.label_column, "The label, score or answer");
  flags.add("--label-separator", options.label_separator, "What stands between the labels in one cell");
  flags.add("--no-header", options.no_header, "The first row is data");
  flags.add("--encoding NAME", options.encoding, "The file's encoding, if it is not UTF-8");

  flags.add("--primary-key,--question-key,--image-key", options.text_column, "").hidden();
  flags.add("--secondary-key,--context-key", options.pair_column, "").hidden();
  flags.start_group(Flags::kUsualHeading);
}

void add_prediction_flags(Flags& flags, PredictOptions& options, std::optional<std::string>& prompt) {
  flags.add("--top-k K", options.top_k, "The most labels to give; 0 for all (default: 5)");
  flags.add("--threshold SCORE", options.threshold, "Drop labels and entities with a lower score");
  add_asking_flags(flags, prompt, options.always_answer);
}

void add_evaluation_flags(Flags& flags, jobs::EvaluationOptions& options) {
  add_asking_flags(flags, options.prompt, options.always_answer);
  add_column_flags(flags, options.columns);
}

void add_model_flags(Flags& flags, ModelOptions& options) {
  add_tokenizer_flag(flags, options.mediapipe_tokenizer);
  flags.add("--signature NAME", options.signature, "Which of the model's signatures to run");
}

void add_tokenizer_flag(Flags& flags, bool& as_mediapipe) {
  static constexpr io::Choice<bool> kTokenizers[] = {{"exact", false}, {"mediapipe", true}};
  flags.add_choice("--tokenizer", as_mediapipe, kTokenizers, "`mediapipe` gives what an app will see");
}

}  // namespace textlite::cli
