#include "tools/evaluate/examples.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/tasks/text_spans.h"
#include "tools/io/batches.h"
#include "tools/io/image_file.h"

namespace textlite::evaluate {
namespace {

std::string with_middle_word_masked(const std::string& text, const std::string& mask) {
  const size_t space = text.rfind(' ', text.size() / 2);
  if (space == std::string::npos) return text + ' ' + mask;
  const size_t end = std::min(text.find(' ', space + 1), text.size());
  return text.substr(0, space + 1) + mask + text.substr(end);
}

}  // namespace

std::vector<std::string> ChoiceSource::read(const Description& model, const PredictOptions& options,
                                            const std::string& encoding, Reporter& reporter) const {
  if (is_given() && !model.takes_choices()) fail(ErrorCode::BadInput, "{}", kWhoTakesChoices);
  if (options.multi_label && !model.inference)
    fail(ErrorCode::BadInput, "only an NLI model has a use for --multi-label; leave it out");
  if (options.choice_template && model.task() == Task::MultipleChoice)
    fail(ErrorCode::BadInput, "a multiple-choice model has no use for --template; leave it out");
  if (!is_given() && (options.choice_template || options.multi_label)) {
    fail(ErrorCode::Usage, "{} needs choices; give each with --choice TEXT, or all with --choices FILE",
         options.choice_template ? "--template" : "--multi-label");
  }
  io::check_typed_text(options.choice_template.value_or(""));
  for (const std::string& choice : typed) io::check_typed_text(choice);
  std::vector<std::string> choices = typed;
  if (file.empty()) return choices;
  io::Reader reader(file, {}, {.encoding = encoding}, &reporter);
  for (io::Row row; reader.next(row);) {
    if (const std::string_view choice = trim_white_space(row.text); !choice.empty())
      choices.emplace_back(choice);
  }
  if (choices.size() == typed.size())
    fail(ErrorCode::BadInput, "{} has no choices; put one on each line", file);
  return choices;
}

void with_shared_inputs(std::span<io::Row> rows, const std::optional<std::string>& pair,
                        const std::vector<std::string>& choices,
                        FunctionRef<void(std::span<io::Row>)> receive) {
  constexpr size_t kSharedBytesAtOnce = 1 << 20;
  size_t bytes = pair ? pair->size() + 1 : 1;
  for (const std::string& choice : choices) bytes += sizeof(std::string) + choice.size();
  const size_t step = kSharedBytesAtOnce / bytes + 1;
  for (size_t first = 0; first < rows.size(); first += step) {
    const std::span<io::Row> part = rows.subspan(first, std::min(step, rows.size() - first));
    for (io::Row& row : part) {
      if (pair) row.pair = pair;
      if (!choices.empty()) row.choices = choices;
    }
    receive(part);
    for (io::Row& row : part) {
      row.pair.reset();
      row.choices = std::vector<std::string>();
    }
  }
}

io::Needs needs_of(const Description& model, io::Need labels) {
  io::Needs needs{
      .labels = labels, .known_labels = model.labels(), .text_columns = model.manifest.text_columns};
  if (model.takes_pictures()) {
    needs.input = io::Input::Image;
  } else if (model.task() == Task::TokenClassification) {
    needs.input = io::Input::Words;
  } else if (model.task() == Task::QuestionAnswering) {
    needs.input = io::Input::Question;
  } else if (model.task() == Task::MultipleChoice) {
    needs.input = io::Input::Choices;
  } else if (model.takes_pairs()) {
    needs.pair = io::Need::IfPresent;
  }
  return needs;
}

Example probe_of(const Description& model, const io::Row& row) {
  Example example{.text = row.text, .pair = row.pair, .choices = row.choices, .place = row.place};
  if (!row.image_path.empty()) {
    example.text = row.image_path;
    example.image = io::read_image(row.image_path);
  }
  if (model.task() == Task::FillMask && !has_mask(model.manifest, example.text)) {
    example.text = with_middle_word_masked(example.text, model.manifest.mask_token);
  }
  return example;
}

void predict_rows(Session& session, std::span<io::Row> rows, const std::optional<std::string>& prompt,
                  const PredictOptions& options, Reporter& reporter,
                  FunctionRef<void(const io::Row&, Prediction&&)> receive) {
  const auto is_skipped = [&](const io::Row& row) { return row.is_missing && !options.raw; };
  std::vector<Example> examples;
  for (io::Row& row : rows) {
    if (is_skipped(row)) continue;
    examples.push_back({std::move(row.text), std::move(row.pair), row.choices, prompt});
    examples.back().place = row.place;
    if (!row.image_path.empty()) examples.back().image = io::read_image(row.image_path);
  }
  auto row = rows.begin();
  const auto answer_missing_rows = [&] {
    for (; row != rows.end() && is_skipped(*row); ++row) {
      Prediction empty;
      if (row->pair && session.model().task() == Task::FeatureExtraction) empty.similarity = NAN;
      receive(*row, std::move(empty));
    }
  };
  answer_missing_rows();
  const auto answer = [&](size_t index, Prediction&& prediction) {
    row->text = std::move(examples[index].text);
    row->pair = std::move(examples[index].pair);
    receive(*row++, std::move(prediction));
    answer_missing_rows();
  };
  session.predict_each(examples, options, answer, [&] { reporter.poll(); });
}

}  // namespace textlite::evaluate
