#include <algorithm>

#include "cli/input_flags.h"
#include "cli/text_command.h"
#include "device/base/error.h"
#include "tools/evaluate/examples.h"
#include "tools/evaluate/tensor_lines.h"
#include "tools/io/json_writer.h"
#include "tools/io/npy_writer.h"
#include "tools/io/text_stream.h"

namespace textlite::cli {
namespace {

class RunCommand final : public TextCommand {
  void declare(Flags& flags) override {
    flags.add("MODEL", path_, "A .tflite file").required();
    declare_texts(flags, "The texts, or the questions");
    flags.add("--image FILE", images_, "A JPEG or PNG picture; may be repeated");
    flags.add("--tensors FILE", tensors_, "Run on JSON Lines of {\"input name\": nested array}");
    flags.add("--pair,--context", pair_, "The second text of a pair, or the passage to answer from");
    flags.add("--context-file FILE", pair_file_, "Read that text, whole, from a file");
    add_choice_flags(flags, choices_);
    flags.add("--raw", options_.raw, "Print the graph's outputs as they are");
    flags.add("--output FILE", output_, "Write the embeddings to a NumPy .npy file, a row for each input");
    add_prediction_flags(flags, options_, prompt_);
    add_model_flags(flags, model_options_);
    flags.add_json(json_);
    flags.add_threads(threads_);
  }

  void check_sources() const {
    const auto& [texts, files, input, columns] = source_;
    const int sources =
        !texts.empty() + !files.empty() + !input.empty() + !images_.empty() + !tensors_.empty();
    io::require_usage(sources > 0,
                      "nothing to run on; give a TEXT, --text-file, --input FILE (- for standard input), "
                      "--image or --tensors");
    io::require_usage(sources == 1, "give only one of TEXT, --text-file, --input, --image and --tensors");
    io::require_usage(
        tensors_.empty() || (!pair_ && pair_file_.empty() && !prompt_ && !choices_.is_given() &&
                             !options_.explain && columns.id_column.empty()),
        "--pair, --context, --prompt, --choice, --explain and --id-column go with texts, not with --tensors");
    io::require_usage(!pair_ || pair_file_.empty(), "give --context or --context-file, not both");
    io::require_usage(!choices_.is_given() || (!pair_ && pair_file_.empty()),
                      "give --choice or --pair, not both");
    io::require_usage(!options_.explain || !options_.raw, "give --explain or --raw, not both");
    io::require_usage(
        (pair_file_ == "-") + (choices_.file == "-") + (input == "-") + std::ranges::count(files, "-") <= 1,
        "only one flag can read standard input; give the other a file");
    if (!output_.empty()) check_output();
    if (pair_) refuse_file_as_text(*pair_, "--context-file");
  }

  void check_output() const {
    io::require_usage(
        utf8::fold_case(output_).ends_with(".npy"),
        "--output writes NumPy's format, so its name must end in .npy; for JSON, give --json and "
        "redirect the output");
    io::require_usage(tensors_.empty() && !pair_ && pair_file_.empty() && !choices_.is_given() &&
                          !options_.raw && source_.columns.pair_column.empty() &&
                          source_.columns.id_column.empty(),
                      "--output holds one vector for each input, in order; leave out --tensors, --pair, "
                      "--pair-column, --choice, --raw and --id-column");
    io::protect_inputs(output_, source_.text_files);
    io::protect_inputs(output_, {path_, source_.input});
  }

  void check_flags_suit(const Model& model) const {
    const Description& description = model.description();
    if (const std::string& why = model.preprocessor().why_only_tensors(); !why.empty()) {
      fail(ErrorCode::BadInput, "{}, so it takes only --tensors FILE", why);
    }
    const Task task = model.task();
    const auto refuse_unless = [&](bool suits, bool given, std::string_view flag) {
      if (given && !suits)
        fail(ErrorCode::BadInput, "this {} model has no use for {}; leave it out", name_of(task), flag);
    };
    const bool reads_one_text = task == Task::FeatureExtraction || task == Task::TextClassification;
    refuse_unless(description.takes_pairs(), pair_.has_value(), "a second text (--pair or --context)");
    refuse_unless(description.takes_pictures(), !images_.empty(), "--image");
    refuse_unless(!description.takes_pictures(), !source_.text_files.empty(), "--text-file");
    refuse_unless(task == Task::TextClassification || task == Task::MultipleChoice || choices_.is_given(),
                  options_.explain, "--explain");
    refuse_unless(task == Task::FeatureExtraction, !output_.empty(), "--output, which writes embeddings");
    refuse_unless(reads_one_text && !description.takes_pictures(), prompt_.has_value(), "--prompt");

    if (!source_.input.empty()) return;
    if (task == Task::QuestionAnswering && !pair_) {
      fail(ErrorCode::BadInput,
           "this model answers a question from a passage; give that with --context TEXT or "
           "--context-file FILE");
    }
    if (task == Task::MultipleChoice && !choices_.is_given()) {
      fail(ErrorCode::BadInput, "this model picks one of several choices; give each with --choice TEXT");
    }
  }

  void run(Reporter& reporter) override {
    check_sources();
    Session session(Model::load(path_, model_options_), threads_);
    const Description& model = session.model().description();
    if (!source_.texts.empty() && !model.takes_pictures()) check_texts();
    if (const size_t count = session.model().file().signatures.size();
        count > 1 && model_options_.signature.empty()) {
      reporter.note(fmt::format("Running '{}', one of the model's {} signatures; --signature picks another.",
                                model.signature, count));
    }
    if (tensors_.empty()) return run_rows(session, reporter);
    evaluate::read_tensor_lines(tensors_, {&model, 1}, [&](size_t /*signature*/, Example&& example) {
      add_prediction(model, {}, session.predict(example, {.raw = true}), {});
      flush();
    });
  }

  void run_rows(Session& session, Reporter& reporter) {
    const Description& model = session.model().description();
    if (!pair_file_.empty()) pair_ = io::read_text_file(pair_file_, source_.columns.encoding);
    check_flags_suit(session.model());
    io::check_typed_text(pair_.value_or(""));
    io::check_typed_text(prompt_.value_or(""));
    const std::vector<std::string> choices =
        choices_.read(model, options_, source_.columns.encoding, reporter);
    if (!images_.empty()) source_.texts = images_;

    // What the flags supply is not looked for in the file.
    const io::Needs needs = pair_ || !choices.empty() ? io::Needs() : evaluate::needs_of(model, io::Need::No);
    if (!output_.empty()) return write_vectors(session, needs, reporter);
    const auto add = [&](const io::Row& row, Prediction&& prediction) {
      add_prediction(model, row, prediction, options_);
    };
    answer_batches(needs, reporter, [&](std::span<io::Row> rows) {
      evaluate::with_shared_inputs(rows, pair_, choices, [&](std::span<io::Row> part) {
        evaluate::predict_rows(session, part, prompt_, options_, reporter, add);
      });
    });
  }

  void write_vectors(Session& session, io::Needs needs, Reporter& reporter) {
    needs.pair = io::Need::No;
    io::NpyWriter vectors(output_);
    const auto add = [&](const io::Row& /*row*/, Prediction&& prediction) {
      vectors.add(prediction.embedding);
      truncated_ += prediction.truncated;
      reporter.progress("Embedding rows", vectors.rows(), 0);
    };
    answer_batches(needs, reporter, [&](std::span<io::Row> rows) {
      evaluate::predict_rows(session, rows, prompt_, options_, reporter, add);
    });
    reporter.progress("Embedding rows", vectors.rows(), vectors.rows());
    if (vectors.missing_rows() > 0 && vectors.columns() > 0)
      reporter.warn(
          fmt::format("{} of the rows had no text, and got a vector of NaN", vectors.missing_rows()));
    const uint64_t bytes = vectors.commit();
    io::JsonWriter json;
    json.begin_object().field("output", output_).field("bytes", bytes).field("rows", vectors.rows());
    json.field("dimensions", vectors.columns()).field("truncated_rows", truncated_).end_object();
    print_line(json_ ? json.text()
                     : fmt::format("Wrote {} ({}): {} x {} in float32", printable(output_),
                                   readable_size(bytes), vectors.rows(), vectors.columns()));
  }

  std::string path_;
  std::string output_;
  ModelOptions model_options_;
  std::vector<std::string> images_;
  std::string tensors_;
  // These go with every text.
  std::optional<std::string> pair_;
  std::string pair_file_;
  evaluate::ChoiceSource choices_;
  std::optional<std::string> prompt_;
  PredictOptions options_;
  int threads_ = 1;
};

const Registration<RunCommand> kRunCommand(
    {"run", "Get a model's answers for texts, pictures or tensors",
     "textlite run sst2.tflite \"A charming and often affecting journey\"\n"
     "textlite run sst2.tflite --input reviews.csv --json\n"
     "textlite run minilm.tflite --input reviews.csv --output vectors.npy\n"
     "textlite run minilm.tflite \"Where is my parcel?\" --choice shipping --choice billing --explain\n"
     "textlite run squad.tflite \"Where does Ada live?\" --context \"Ada lives in London.\""});

}  // namespace
}  // namespace textlite::cli
