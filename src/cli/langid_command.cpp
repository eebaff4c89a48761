#include "cli/command_line.h"
#include "cli/input_flags.h"
#include "cli/prediction_table.h"
#include "tools/io/prediction_json.h"
#include "tools/jobs/language_identification.h"

namespace textlite::cli {
namespace {

class LangidCommand final : public Command {
  void declare(Flags& flags) override {
    add_text_arguments(flags, source_);
    flags.add("--languages", options_.languages, "Choose among these alone, such as en,fr,de")
        .value_name("CODES");
    flags.add("--top-k", top_k_, "The most languages to give; 0 for all (default: 5)").value_name("K");
    flags.add("--model", options_.model, "Use this model in place of the built-in one").value_name("FILE");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
  }

  void run(Reporter& reporter) override {
    check_text_source(source_);
    const bool has_several = !source_.has_one_text();
    const PredictionTable::Style style = {.shows_input = has_several, .chosen_only = has_several && !top_k_};
    const Description classifier = {.manifest = {.task = Task::TextClassification}};
    PredictionTable table(classifier, style);
    if (source_.input.empty()) options_.threads = 1;
    jobs::LanguageIdentification languages(options_);
    uint64_t cut = 0;
    io::for_each_batch(source_, {}, reporter, [&](std::span<const io::Row> rows) {
      languages.identify(rows, top_k_, reporter, [&](const io::Row& row, Prediction&& answer) {
        cut += answer.truncated;
        json_ ? print_line(with_id(row, io::prediction_json(classifier, {}, answer)))
              : table.add(row, {.text = row.text}, answer);
      });
      table.print();
      flush_output();
    });
    if (cut > 0 && !json_)
      reporter.warn("texts that were too long for the model, and were cut: " + std::to_string(cut));
  }

  io::TextSource source_;
  jobs::LanguageOptions options_;
  std::optional<size_t> top_k_;
  bool json_ = false;
};

const Registration<LangidCommand> kLangidCommand(
    {"langid", "Name the language of texts, with the built-in model",
     "textlite langid \"Bonjour tout le monde\"\n"
     "textlite langid --input comments.csv --languages en,fr,de --json"});

}  // namespace
}  // namespace textlite::cli
