#include "tools/jobs/running.h"

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "tools/evaluate/examples.h"
#include "tools/evaluate/tensor_lines.h"
#include "tools/io/text_stream.h"

namespace textlite::jobs {
namespace {

void check_run_options(const Model& model, const RunOptions& options) {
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
  refuse_unless(description.takes_pairs(), options.pair.has_value(), "a second text (--pair or --context)");
  refuse_unless(description.takes_pictures(), !options.images.empty(), "--image");
  refuse_unless(!description.takes_pictures(), !options.source.text_files.empty(), "--text-file");
  refuse_unless(task == Task::MultipleChoice, !options.choices.empty(), "--choice");
  refuse_unless(reads_one_text && !description.takes_pictures(), options.prompt.has_value(), "--prompt");

  if (!options.source.input.empty()) return;
  if (task == Task::QuestionAnswering && !options.pair) {
    fail(
        ErrorCode::BadInput,
        "this model answers a question from a passage; give that with --context TEXT or --context-file FILE");
  }
  if (task == Task::MultipleChoice && options.choices.empty()) {
    fail(ErrorCode::BadInput, "this model picks one of several choices; give each with --choice TEXT");
  }
}

}  // namespace

void run_model(Session& session, RunOptions options, Reporter& reporter, RunListener& listener) {
  const Description& model = session.model().description();
  if (!options.tensors.empty()) {
    evaluate::read_tensor_lines(options.tensors, model, [&](Example&& example) {
      listener.receive({}, example, session.predict(example, {.raw = true}));
      listener.pause();
      return true;
    });
    return;
  }
  if (!options.pair_file.empty())
    options.pair = io::read_text_file(options.pair_file, options.source.columns.encoding);
  check_run_options(session.model(), options);
  io::check_typed_text(options.pair.value_or(""));
  io::check_typed_text(options.prompt.value_or(""));
  for (const std::string& choice : options.choices) io::check_typed_text(choice);
  if (!options.images.empty()) options.source.texts = options.images;

  io::Needs needs = evaluate::needs_of(model, io::Need::No);
  // What the flags supply is not looked for in the file.
  if (options.pair || !options.choices.empty()) needs = {};
  io::for_each_batch(options.source, needs, reporter, [&](std::span<io::Row> rows) {
    // A long context goes with few rows at once, since each holds a copy.
    constexpr size_t kPairBytesAtOnce = 1 << 20;
    const size_t step = kPairBytesAtOnce / (options.pair ? options.pair->size() + 1 : 1) + 1;
    for (; !rows.empty(); rows = rows.subspan(std::min(step, rows.size()))) {
      std::vector<io::Row> part;
      for (io::Row& row : rows.first(std::min(step, rows.size()))) {
        part.push_back(std::move(row));
        if (options.pair) part.back().pair = options.pair;
        if (!options.choices.empty()) part.back().choices = options.choices;
      }
      evaluate::predict_rows(session, part, options.prompt, options.predict, reporter,
                             [&](const io::Row& row, const Example& example, Prediction&& prediction) {
                               listener.receive(row, example, prediction);
                             });
    }
    listener.pause();
  });
}

}  // namespace textlite::jobs
