#include <algorithm>

#include "cli/command_line.h"
#include "cli/input_flags.h"
#include "cli/output.h"
#include "cli/prediction_table.h"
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

  void receive(const io::Row& row, const Example& example, const Prediction& prediction) override {
    truncated_ += prediction.truncated;
    if (table_) return table_->add(row, example, prediction);
    print_line(with_id(row, io::prediction_json(model_, example, prediction)));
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
    flags.add("--context-file", options_.pair_file, "Read that text, whole, from a file").value_name("FILE");
    flags.add("--choice", options_.choices, "One of the choices; repeat it for each");
    flags.add("--raw", options_.predict.raw, "Print the graph's outputs as they are");
    add_prediction_flags(flags, options_.predict, options_.prompt);
    add_model_flags(flags, model_options_);
    flags.add_json(json_);
    flags.add_threads(threads_);
  }

  void check_sources() const {
    const io::TextSource& source = options_.source;
    const int sources = !source.texts.empty() + !source.text_files.empty() + !source.input.empty() +
                        !options_.images.empty() + !options_.tensors.empty();
    const bool has_pair = options_.pair || !options_.pair_file.empty();
    io::require_usage(sources > 0,
                      "nothing to run on; give a TEXT, --text-file, --input FILE (- for standard input), "
                      "--image or --tensors");
    io::require_usage(sources == 1, "give only one of TEXT, --text-file, --input, --image and --tensors");
    io::require_usage(options_.tensors.empty() || !(has_pair || options_.prompt || !options_.choices.empty()),
                      "--pair, --context, --prompt and --choice go with texts, not with --tensors");
    io::require_usage(!options_.pair || options_.pair_file.empty(),
                      "give --context or --context-file, not both");
    io::require_usage(source.columns.id_column.empty() || !source.input.empty(),
                      "--id-column needs --input FILE");
    const int piped =
        (options_.pair_file == "-") + (source.input == "-") + std::ranges::count(source.text_files, "-");
    io::require_usage(piped <= 1, "only one flag can read standard input; give the other a file");
    if (options_.pair) refuse_file_as_text(*options_.pair, "--context-file");
  }

  std::optional<PredictionTable::Style> table_style() const {
    if (json_) return std::nullopt;
    const bool has_several =
        !options_.source.input.empty() ||
        options_.source.texts.size() + options_.source.text_files.size() + options_.images.size() > 1;
    return {{.shows_input = has_several,
             .chosen_only = has_several && !options_.predict.top_k && !options_.predict.threshold}};
  }

  void run(Reporter& reporter) override {
    check_sources();
    Session session(Model::load(path_, model_options_), threads_);
    const Model& model = session.model();
    if (!options_.source.texts.empty() && !model.description().takes_pictures())
      check_text_source(options_.source);
    if (const size_t count = model.file().signatures.size(); count > 1 && model_options_.signature.empty()) {
      reporter.note(fmt::format("Running '{}', one of the model's {} signatures; --signature picks another.",
                                model.description().signature, count));
    }

    PredictionPrinter printer(model.description(), table_style());
    try {
      jobs::run_model(session, options_, reporter, printer);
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
