#include "jobs/running.h"

#include "base/error.h"
#include "base/utf8.h"
#include "evaluate/examples.h"
#include "evaluate/tensor_lines.h"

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

  if (!options.input.empty()) return;
  if (task == Task::QuestionAnswering && !options.pair) {
    fail(ErrorCode::BadInput, "this model answers a question from a passage; give that with --context TEXT");
  }
  if (task == Task::MultipleChoice && options.choices.empty()) {
    fail(ErrorCode::BadInput, "this model picks one of several choices; give each with --choice TEXT");
  }
}

void check_typed_text(const std::string& text) {
  if (const size_t byte = utf8::find_invalid(text); byte != std::string::npos) {
    fail(ErrorCode::BadInput,
         "a text is not UTF-8 at byte {}; convert it, or use --input FILE --encoding NAME", byte + 1);
  }
}

void answer_rows(Session& session, std::span<const data::Row> rows, const RunOptions& options,
                 RunListener& listener) {
  std::vector<Example> examples;
  examples.reserve(rows.size());
  for (const data::Row& row : rows) {
    Example& example = examples.emplace_back(evaluate::example_of(row));
    if (options.pair) example.pair = options.pair;
    if (!options.choices.empty()) example.choices = options.choices;
    example.prompt = options.prompt;
  }
  session.predict_each(examples, options.predict, [&](size_t index, Prediction&& prediction) {
    listener.receive(examples[index], prediction);
  });
}

void answer_file(Session& session, const RunOptions& options, RunListener& listener) {
  // What the flags supply is not looked for in the file.
  const bool needs_only_text = options.pair || !options.choices.empty();
  const data::Needs needs =
      needs_only_text ? data::Needs{} : evaluate::needs_of(session.model().description(), data::Need::No);
  data::Reader reader(options.input, needs, options.columns);
  evaluate::for_each_batch(reader, [&](std::span<const data::Row> rows) {
    answer_rows(session, rows, options, listener);
    listener.pause();
  });
}

void answer_arguments(Session& session, const RunOptions& options, RunListener& listener) {
  if (session.model().description().takes_pictures()) {
    for (const std::string& path : options.images.empty() ? options.texts : options.images) {
      if (path.empty()) fail(ErrorCode::BadInput, "the path of a picture is empty");
      const data::Row row{.image_path = path};
      answer_rows(session, {&row, 1}, options, listener);
    }
    return;
  }
  std::vector<data::Row> rows;
  for (const std::string& text : options.texts) {
    check_typed_text(text);
    rows.push_back(
        {.place = options.texts.size() > 1 ? fmt::format("text {}", rows.size() + 1) : "", .text = text});
  }
  answer_rows(session, rows, options, listener);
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
  if (options.input.empty()) {
    answer_arguments(session, options, listener);
  } else {
    answer_file(session, options, listener);
  }
  listener.pause();
}

}  // namespace textlite::jobs
