#include "tools/jobs/running.h"

#include "device/base/error.h"
#include "tools/evaluate/examples.h"
#include "tools/evaluate/tensor_lines.h"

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
  refuse_unless(task == Task::MultipleChoice, !options.choices.empty(), "--choice");
  refuse_unless(reads_one_text && !description.takes_pictures(), options.prompt.has_value(), "--prompt");

  if (!options.source.input.empty()) return;
  if (task == Task::QuestionAnswering && !options.pair) {
    fail(ErrorCode::BadInput, "this model answers a question from a passage; give that with --context TEXT");
  }
  if (task == Task::MultipleChoice && options.choices.empty()) {
    fail(ErrorCode::BadInput, "this model picks one of several choices; give each with --choice TEXT");
  }
}

void answer_rows(Session& session, std::span<const io::Row> rows, const RunOptions& options,
                 RunListener& listener) {
  std::vector<Example> examples;
  examples.reserve(rows.size());
  for (const io::Row& row : rows) {
    Example& example = examples.emplace_back(evaluate::example_of(row));
    if (options.pair) example.pair = options.pair;
    if (!options.choices.empty()) example.choices = options.choices;
    example.prompt = options.prompt;
  }
  session.predict_each(examples, options.predict, [&](size_t index, Prediction&& prediction) {
    listener.receive(examples[index], prediction);
  });
}

void answer_source(Session& session, const RunOptions& options, RunListener& listener) {
  // What the flags supply is not looked for in the file.
  const bool needs_only_text = options.pair || !options.choices.empty();
  const io::Needs needs =
      needs_only_text ? io::Needs{} : evaluate::needs_of(session.model().description(), io::Need::No);
  for_each_batch(options.source, needs, [&](std::span<const io::Row> rows) {
    answer_rows(session, rows, options, listener);
    listener.pause();
  });
}

void answer_named_pictures(Session& session, const RunOptions& options, RunListener& listener) {
  for (const std::string& path : options.images.empty() ? options.source.texts : options.images) {
    if (path.empty()) fail(ErrorCode::BadInput, "the path of a picture is empty");
    const io::Row row{.image_path = path};
    answer_rows(session, {&row, 1}, options, listener);
  }
  listener.pause();
}

}  // namespace

void run_model(Session& session, const RunOptions& options, RunListener& listener) {
  if (!options.tensors.empty()) {
    evaluate::read_tensor_lines(options.tensors, session.model().description(), [&](Example&& example) {
      listener.receive(example, session.predict(example, {.raw = true}));
      listener.pause();
      return true;
    });
    return;
  }
  check_run_options(session.model(), options);
  check_typed_text(options.pair.value_or(""));
  check_typed_text(options.prompt.value_or(""));
  for (const std::string& choice : options.choices) check_typed_text(choice);
  if (options.source.input.empty() && session.model().description().takes_pictures()) {
    answer_named_pictures(session, options, listener);
  } else {
    answer_source(session, options, listener);
  }
}

void warn_of_unknown_prompt(const Manifest& manifest, const std::optional<std::string>& prompt,
                            Reporter& reporter) {
  if (!prompt || prompt->empty() || prompt->find_first_of(" :") != std::string::npos) return;
  std::string names;
  for (const Prompt& known : manifest.prompts) {
    if (known.name == *prompt) return;
    names += (names.empty() ? "" : ", ") + known.name;
  }
  reporter.warn("the model has no prompt named '" + *prompt + "' (it has " +
                (names.empty() ? "none" : names) + "), so that word itself is put before each text");
}

}  // namespace textlite::jobs
