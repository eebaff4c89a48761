#include "cli/column_flags.h"
#include "cli/command_line.h"
#include "cli/model_flags.h"
#include "cli/output.h"
#include "cli/prediction_table.h"
#include "cli/text_arguments.h"
#include "device/base/error.h"
#include "tools/io/prediction_json.h"
#include "tools/jobs/running.h"

namespace textlite::cli {
namespace {

class PredictionPrinter final : public jobs::RunListener {
 public:
  /// Without a style, it prints JSON.
  PredictionPrinter(const Description& model, std::optional<PredictionTable::Style> style) : model_(model) {
    if (style) table_.emplace(model, *style);
  }

  void receive(const Example& example, const Prediction& prediction) override {
    truncated_ += prediction.truncated;
    if (table_) return table_->add(example, prediction);
    print_line(io::prediction_json(model_, example, prediction));
  }

  void pause() override {
    if (table_) table_->print();
    flush_output();
  }

  uint64_t truncated() const { return truncated_; }

 private:
  const Description& model_;
  std::optional<PredictionTable> table_;
  uint64_t truncated_ = 0;
};

class RunCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", path_, "A .tflite file").required();
    add_text_arguments(flags, options_.source, "The texts, or the questions");
    flags.add("--image", options_.images, "A JPEG or PNG picture; may be repeated").value_name("FILE");
    flags.add("--tensors", options_.tensors, "Run on JSON Lines of {\"input name\": nested array}")
        .value_name("FILE");
    flags.add("--pair,--context", options_.pair, "The second text of a pair, or the passage to answer from");
    flags.add("--choice", options_.choices, "One of the choices; repeat it for each");
    flags.add("--top-k", options_.predict.top_k, "The most labels to give; 0 for all (default: 5)")
        .value_name("K");
    flags.add("--threshold", options_.predict.threshold, "Drop labels and entities with a lower score")
        .value_name("SCORE");
    flags.add("--always-answer", options_.predict.always_answer,
              "Give the best span even where the context holds no answer");
    flags.add("--raw", options_.predict.raw, "Print the graph's outputs as they are");
    add_model_flags(flags, model_options_, options_.prompt);
    flags.add_json(json_);
    flags.add_threads(threads_);
    add_column_flags(flags, options_.source.columns);
  }

  void check_sources() const {
    const int sources = !options_.source.texts.empty() + !options_.source.input.empty() +
                        !options_.images.empty() + !options_.tensors.empty();
    if (sources == 0) {
      fail(ErrorCode::Usage,
           "nothing to run on; give a TEXT, --input FILE (- for standard input), --image or --tensors");
    }
    if (sources > 1) fail(ErrorCode::Usage, "give only one of TEXT, --input, --image and --tensors");
    if (!options_.tensors.empty() && (options_.pair || options_.prompt || !options_.choices.empty())) {
      fail(ErrorCode::Usage, "--pair, --context, --prompt and --choice go with texts, not with --tensors");
    }
  }

  std::optional<PredictionTable::Style> table_style() const {
    if (json_) return std::nullopt;
    const bool has_several =
        !options_.source.input.empty() || options_.source.texts.size() + options_.images.size() > 1;
    return {{.shows_input = has_several,
             .chosen_only = has_several && !options_.predict.top_k && !options_.predict.threshold}};
  }

  void warn_of_likely_mistakes(const Model& model, Reporter& reporter) const {
    if (const size_t count = model.file().signatures.size(); count > 1 && model_options_.signature.empty()) {
      reporter.note(fmt::format("Running '{}', one of the model's {} signatures; --signature picks another.",
                                model.description().signature, count));
    }
    jobs::warn_of_unknown_prompt(model.description().manifest, options_.prompt, reporter);
    if (!model.description().takes_pictures()) warn_of_file_as_text(options_.source.texts, reporter);
  }

  void run(Reporter& reporter) override {
    check_sources();
    Session session(Model::load(path_, model_options_), threads_);
    const Model& model = session.model();
    warn_of_likely_mistakes(model, reporter);

    PredictionPrinter printer(model.description(), table_style());
    try {
      jobs::run_model(session, options_, printer);
    } catch (const Error&) {
      printer.pause();  // the answers before the bad input
      throw;
    }
    if (const uint64_t count = printer.truncated(); count > 0 && !json_) {
      reporter.warn(count == 1 ? "a text was too long for the model, and was cut"
                               : fmt::format("{} texts were too long for the model, and were cut", count));
    }
  }

  std::string path_;
  ModelOptions model_options_;
  jobs::RunOptions options_;
  bool json_ = false;
  int threads_ = 1;
};

const Registration<RunCommand> kRunCommand(
    {"run", "Get a model's answers for texts, pictures or tensors",
     "textlite run sst2.tflite \"A charming and often affecting journey\"\n"
     "textlite run sst2.tflite --input reviews.csv --json\n"
     "textlite run squad.tflite \"Where does Ada live?\" --context \"Ada lives in London.\""});

}  // namespace
}  // namespace textlite::cli
