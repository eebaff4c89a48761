#include "cli/text_command.h"
#include "tools/jobs/language_identification.h"

namespace textlite::cli {
namespace {

class LangidCommand final : public TextCommand {
  void declare(Flags& flags) override {
    declare_texts(flags);
    flags.add("--languages CODES", options_.languages, "Name only these, such as en,fr,de; any other is und");
    flags.add("--top-k K", top_k_, "The most languages to give; 0 for all (default: 5)");
    flags.add("--spans", spans_, "Also split each text by language, whatever its length");
    flags.add("--model FILE", options_.model, "Use this model in place of the built-in one");
    flags.add_json(json_);
    flags.add_threads(options_.threads);
  }

  void run(Reporter& reporter) override {
    check_texts();
    const Description classifier = {.manifest = {.task = Task::TextClassification}};
    if (source_.input.empty()) options_.threads = 1;
    jobs::LanguageIdentification languages(options_);
    predict_on_all_threads(
        classifier, {.top_k = top_k_}, spans_, languages.threads(), reporter,
        [&](const io::Row& row, int thread) { return languages.rank(row.text, top_k_, spans_, thread); });
  }

  jobs::LanguageOptions options_;
  std::optional<size_t> top_k_;
  bool spans_ = false;
};

const Registration<LangidCommand> kLangidCommand(
    {"langid", "Name the language of texts, with the built-in model",
     "textlite langid \"Bonjour tout le monde\"\n"
     "textlite langid --spans \"Thanks for coming. Hasta la próxima semana.\"\n"
     "textlite langid --input comments.csv --languages en,fr,de --json"});

}  // namespace
}  // namespace textlite::cli
