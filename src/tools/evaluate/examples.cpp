#include "tools/evaluate/examples.h"

#include <algorithm>
#include <cmath>
#include <utility>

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

io::Needs needs_of(const Description& model, io::Need labels) {
  io::Needs needs{.labels = labels, .known_labels = model.labels()};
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
