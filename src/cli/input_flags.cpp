#include "cli/input_flags.h"

namespace textlite::cli {
namespace {

void add_asking_flags(Flags& flags, std::optional<std::string>& prompt, bool& always_answer) {
  flags.add("--prompt NAME|TEXT", prompt, "Put one of the model's prompts, or this text, before each text");
  flags.add("--always-answer", always_answer, "Give the best span even where the context holds no answer");
}

void add_template_flags(Flags& flags, std::optional<std::string>& choice_template, bool& multi_label) {
  flags.add("--template TEXT", choice_template, "Put each choice into this text, in place of {}");
  flags.add("--multi-label", multi_label, "Let an NLI model score each choice by itself");
}

}  // namespace

void add_column_flags(Flags& flags, io::ReadOptions& options) {
  flags.read_options = &options;
  flags.start_group("Data files");
  flags.add("--text-column COLUMN", options.text_columns,
            "The text, question or picture: a name, or a number from 1. Repeat it for several texts");
  flags.add("--pair-column COLUMN", options.pair_column, "The second text, or the context of a question");
  flags.add("--label-column COLUMN", options.label_column, "The label, score or answer");
  flags.add("--label-separator", options.label_separator, "What stands between the labels in one cell");
  flags.add("--no-header", options.no_header, "The first row is data");
  flags.add("--encoding NAME", options.encoding, "The file's encoding, if it is not UTF-8");

  flags.add("--primary-key,--question-key,--image-key", options.text_columns, "").hidden();
  flags.add("--secondary-key,--context-key", options.pair_column, "").hidden();
  flags.start_group(Flags::kUsualHeading);
}

void add_prediction_flags(Flags& flags, PredictOptions& options, std::optional<std::string>& prompt) {
  flags.add("--top-k K", options.top_k, "The most labels to give; 0 for all (default: 5)");
  flags.add("--threshold SCORE", options.threshold, "Drop labels and entities with a lower score");
  add_asking_flags(flags, prompt, options.always_answer);
  add_template_flags(flags, options.choice_template, options.multi_label);
  flags.add("--explain", options.explain, "Show the words that decided the best label");
}

void add_choice_flags(Flags& flags, evaluate::ChoiceSource& choices) {
  flags.add("--choice TEXT", choices.typed, "A label or passage to rank; repeat it for each");
  flags.add("--choices FILE", choices.file, "Read them from a file, such as one with a choice a line");
}

void add_evaluation_flags(Flags& flags, jobs::EvaluationOptions& options) {
  flags.add("--threshold SCORE", options.threshold, "Count only the answers with at least this score");
  flags.add("--min-precision SHARE", options.min_precision, "Find the lowest threshold with this precision");
  flags.add("--errors FILE", options.errors,
            "Write the wrong rows, most confident first: .csv, .tsv or .jsonl");
  flags.add("--html FILE", options.html, "Write a page with confusions, curves and calibration");
  add_choice_flags(flags, options.choices);
  add_template_flags(flags, options.predict.choice_template, options.predict.multi_label);
  add_asking_flags(flags, options.prompt, options.predict.always_answer);
  flags.start_group("Search");
  flags.add("--index FILE", options.index, "Score searches of this index, on queries and their relevant ids");
  add_search_flags(flags, options.search);
  add_column_flags(flags, options.columns);
  flags.add("--id-column COLUMN", options.columns.id_column, "Copy this column to the wrong rows").heading =
      "Data files";
}

void add_search_flags(Flags& flags, jobs::SearchChoices& choices) {
  using search::SearchMode;
  static constexpr io::Choice<SearchMode> kModes[] = {
      {"hybrid", SearchMode::Hybrid}, {"vectors", SearchMode::Vectors}, {"keywords", SearchMode::Keywords}};
  flags.add_choice("--mode", choices.mode, kModes, "Search by both, by meaning or by words");
  flags.add("--rerank MODEL", choices.reranker, "Let this cross-encoder order the best hits");
  flags.add("--candidates", choices.candidates, "How many hits it reads (default: 30)");
}

void add_index_flags(Flags& flags, search::IndexOptions& options) {
  flags.add("--language CODE", options.language, "Stem all words as this language, or none (default: auto)");
  flags.add("--passage-tokens", options.passage_tokens,
            "The longest passage (default: 256, or the model's limit)");
  flags.add("--query-prompt NAME|TEXT", options.query_prompt,
            "Put this before each query (default: the model's)");
  flags.add("--document-prompt NAME|TEXT", options.document_prompt,
            "Put this before each passage (default: the model's)");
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
