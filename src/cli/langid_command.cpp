#include "cli/text_command.h"
#include "tools/jobs/language_identification.h"

namespace textlite::cli {
namespace {

class LangidCommand final : public TextCommand {
  void declare(Flags& flags) override {
    declare_texts(flags);
    flags.add("--languages CODES", options_.languages, "Choose among these alone, such as en,fr,de");
    flags.add("--top-k K", top_k_, "The most languages to give; 0 for all (default: 5)");
    flags.add("--model FILE", options_.model, "Use this model in place of the built-in one");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
  }

  void run(Reporter& reporter) override {
    check_texts();
    const Description classifier = {.manifest = {.task = Task::TextClassification}};
    if (source_.input.empty()) options_.threads = 1;
    jobs::LanguageIdentification languages(options_);
    answer_batches({}, reporter, [&](std::span<const io::Row> rows) {
      languages.identify(rows, top_k_, reporter, [&](const io::Row& row, Prediction&& answer) {
        add_prediction(classifier, row, answer, top_k_.has_value());
      });
    });
  }

  jobs::LanguageOptions options_;
  std::optional<size_t> top_k_;
};

const Registration<LangidCommand> kLangidCommand(
    {"langid", "Name the language of texts, with the built-in model",
     "textlite langid \"Bonjour tout le monde\"\n"
     "textlite langid --input comments.csv --languages en,fr,de --json"});

}  // namespace
}  // namespace textlite::cli
