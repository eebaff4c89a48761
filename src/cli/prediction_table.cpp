#include "cli/prediction_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "device/base/function_ref.h"
#include "device/graph/string_tensor.h"
#include "device/tasks/text_spans.h"
#include "device/tasks/values.h"

namespace textlite::cli {
namespace {

constexpr int kShownTextWidth = 48;
constexpr int64_t kShownValues = 6;

std::string score_cell(float score) { return fmt::format("{:.4f}", score); }

std::string span_cell(CodePointCounter& offset, TextSpan span) {
  const size_t start = offset(span.begin);
  return fmt::format("{}:{}", start, offset(span.end));
}

std::string first_values(int64_t count, FunctionRef<std::string(int64_t)> show) {
  std::string text;
  for (int64_t index = 0; index < std::min(count, kShownValues); ++index)
    text += (index > 0 ? ", " : "") + show(index);
  return fmt::format("[{}{}]", text, count > kShownValues ? ", …" : "");
}

std::string tensor_cell(const TensorView& tensor) {
  if (tensor.type == DType::String) {
    const StringTensor strings(tensor);
    return first_values(strings.size(),
                        [&](int64_t index) { return shortened(strings[index], kShownTextWidth); });
  }
  return first_values(tensor.shape.count(), [&](int64_t index) {
    return fmt::format("{:.7g}", real_values(tensor, {}, index, 1)[0]);
  });
}

}  // namespace

void PredictionTable::add(const io::Row& input, const Example& example, const Prediction& prediction) {
  Rows rows = input.is_missing ? Rows() : rows_of(example, prediction);
  if (rows.empty()) rows.push_back({"(none)"});
  for (std::vector<std::string>& row : rows) {
    if (style_.shows_input) {
      row.insert(row.begin(), &row == rows.data() ? shortened(example.text, kShownTextWidth) : "");
    }
    if (input.id) row.insert(row.begin(), &row == rows.data() ? shortened(*input.id, kShownTextWidth) : "");
    table_.add(std::move(row));
  }
}

PredictionTable::Rows PredictionTable::rows_of(const Example& example, const Prediction& prediction) const {
  if (!prediction.outputs.empty()) return output_rows(prediction);
  if (prediction.similarity) return {{"similarity", score_cell(*prediction.similarity)}};
  if (model_.task() == Task::FeatureExtraction) {
    const std::vector<float>& values = prediction.embedding;
    return {{first_values(std::ssize(values),
                          [&](int64_t index) { return fmt::format("{: .4f}", values[index]); }),
             fmt::format("{} values; --json prints them all", values.size())}};
  }
  if (model_.task() == Task::QuestionAnswering) {
    CodePointCounter offset(example.pair.value());
    const Answer& answer = prediction.answer;
    return {{answer.text.empty() ? "(none)" : answer.text, span_cell(offset, answer.span),
             score_cell(answer.score)}};
  }
  Rows rows = label_rows(prediction);
  CodePointCounter offset(example.text);
  for (const Entity& entity : prediction.entities) {
    rows.push_back({entity.label, shortened(text_in(example.text, entity.span), kShownTextWidth),
                    span_cell(offset, entity.span), score_cell(entity.score)});
  }
  return rows;
}

PredictionTable::Rows PredictionTable::label_rows(const Prediction& prediction) const {
  Rows rows;
  const auto append = [&](const std::vector<ScoredLabel>& labels, const std::string& name) {
    for (const ScoredLabel& label : labels) {
      const bool is_chosen =
          model_.is_multi_label() ? label.score >= kMultiLabelThreshold : &label == labels.data();
      if (is_chosen || !style_.chosen_only) {
        rows.push_back({shortened(label.label, kShownTextWidth), score_cell(label.score), name});
      }
    }
  };
  append(prediction.labels, "");
  for (const Ranking& ranking : prediction.more) append(ranking.labels, ranking.name);
  return rows;
}

PredictionTable::Rows PredictionTable::output_rows(const Prediction& prediction) const {
  Rows rows;
  for (const std::vector<TensorValue>& outputs : prediction.outputs) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const TensorValue& output = outputs[index];
      rows.push_back({model_.outputs[index].name,
                      fmt::format("{} {}", name_of(output.type), output.shape.to_string()),
                      tensor_cell(output.view())});
    }
  }
  return rows;
}

}  // namespace textlite::cli
