// A prediction as a line of JSON, and as rows of a table.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/text_command.h"
#include "device/base/half.h"
#include "device/graph/string_tensor.h"
#include "device/tasks/text_spans.h"
#include "device/tasks/values.h"
#include "tools/io/batch_pipeline.h"
#include "tools/io/json_writer.h"

namespace textlite::cli {
namespace {

using io::JsonWriter;
using TableRows = std::vector<std::vector<std::string>>;

constexpr int kShownTextWidth = 48;
constexpr int64_t kShownValues = 6;

void write_scored_labels(JsonWriter& json, const std::vector<ScoredLabel>& labels, bool with_index) {
  json.key("labels").objects(labels, [&](const ScoredLabel& label) {
    json.field("label", label.label).field("score", label.score);
    if (with_index) json.field("index", label.index);
  });
}

void write_nested_arrays(JsonWriter& json, const Shape& shape, int axis,
                         FunctionRef<void()> write_next_element) {
  if (axis == shape.rank()) return write_next_element();
  json.begin_array();
  for (int32_t index = 0; index < shape[axis]; ++index)
    write_nested_arrays(json, shape, axis + 1, write_next_element);
  json.end_array();
}

void write_stored_values(JsonWriter& json, const TensorView& tensor) {
  size_t next = 0;
  if (tensor.type == DType::String) {
    const StringTensor strings(tensor);
    return write_nested_arrays(json, tensor.shape, 0, [&] { json.value(strings[next++]); });
  }
  visit_stored_type(tensor.type, [&]<typename Stored>(Stored) {
    write_nested_arrays(json, tensor.shape, 0, [&] {
      const Stored value = tensor.as<Stored>()[next++];
      if (tensor.type == DType::Bool) {
        json.value(value != 0);
      } else if (tensor.type == DType::Float16) {
        json.value(float16_to_float(static_cast<uint16_t>(value)));
      } else {
        json.value(value);
      }
    });
  });
}

void write_run_outputs(JsonWriter& json, const Description& model, const std::vector<TensorValue>& outputs) {
  json.key("outputs").begin_object();
  for (size_t index = 0; index < outputs.size(); ++index) {
    json.key(model.outputs[index].name);
    write_stored_values(json, outputs[index].view());
  }
  json.end_object();
}

void write_entities(JsonWriter& json, std::string_view text, const std::vector<Entity>& entities) {
  CodePointCounter offset(text);
  json.objects(entities, [&](const Entity& entity) {
    json.field("label", entity.label).field("text", text_in(text, entity.span));
    json.field("start", offset(entity.span.begin));
    json.field("end", offset(entity.span.end)).field("score", entity.score);
  });
}

/// Its offsets count code points.
std::string prediction_json(const Description& model, const io::Row& row, const Prediction& prediction,
                            bool has_evidence, bool has_spans) {
  JsonWriter json;
  json.begin_object();
  if (!prediction.outputs.empty()) {
    write_run_outputs(json, model, prediction.outputs[0]);
    if (const std::span more = std::span(prediction.outputs).subspan(1); !more.empty())
      json.key("more").objects(more, [&](const auto& outputs) { write_run_outputs(json, model, outputs); });
  } else if (prediction.similarity) {
    json.field("similarity", *prediction.similarity);
  } else if (model.task() == Task::FeatureExtraction && row.choices.empty()) {
    json.key("embedding").array(prediction.embedding);
  } else if (model.task() == Task::TokenClassification) {
    write_entities(json.key("entities"), row.text, prediction.entities);
  } else if (model.task() == Task::QuestionAnswering) {
    CodePointCounter offset(row.pair.value());
    const Answer& answer = prediction.answer;
    json.field("answer", answer.text).field("start", offset(answer.span.begin));
    json.field("end", offset(answer.span.end)).field("score", answer.score);
  } else {
    const bool with_index = !row.choices.empty();
    write_scored_labels(json, prediction.labels, with_index);
    const auto write_ranking = [&](const Ranking& ranking) {
      write_scored_labels(json.field("name", ranking.name), ranking.labels, with_index);
    };
    if (!prediction.more.empty()) json.key("more").objects(prediction.more, write_ranking);
  }
  if (has_spans) write_entities(json.key("spans"), row.text, prediction.entities);
  if (has_evidence) {
    CodePointCounter offset(row.text);
    json.key("evidence").objects(prediction.evidence, [&](const Evidence& word) {
      json.field("text", text_in(row.text, word.span)).field("start", offset(word.span.begin));
      json.field("end", offset(word.span.end)).field("weight", word.weight);
    });
  }
  if (prediction.truncated) json.field("truncated", true);
  return json.end_object().text();
}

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

/// The words that weigh most, for the label or against it.
std::string evidence_cell(std::string_view text, std::vector<Evidence> evidence) {
  constexpr size_t kShownWords = 5;
  std::ranges::stable_sort(evidence, std::greater(),
                           [](const Evidence& word) { return std::abs(word.weight); });
  return io::join(io::at_most(kShownWords, evidence), "  ", [&](const Evidence& word) {
    return fmt::format("{} {:+.2f}", shortened(text_in(text, word.span), kShownTextWidth), word.weight);
  });
}

TableRows prediction_rows(const Description& model, const io::Row& row, const Prediction& prediction,
                          bool chosen_only, bool is_multi_label) {
  TableRows rows;
  for (const std::vector<TensorValue>& outputs : prediction.outputs) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const TensorView output = outputs[index].view();
      rows.push_back({model.outputs[index].name,
                      fmt::format("{} {}", name_of(output.type), output.shape.to_string()),
                      tensor_cell(output)});
    }
  }
  if (!prediction.outputs.empty()) return rows;
  if (prediction.similarity) return {{"similarity", score_cell(*prediction.similarity)}};
  if (model.task() == Task::FeatureExtraction && row.choices.empty()) {
    const std::vector<float>& values = prediction.embedding;
    return {{first_values(std::ssize(values),
                          [&](int64_t index) { return fmt::format("{: .4f}", values[index]); }),
             fmt::format("{} values; --json prints them all", values.size())}};
  }
  if (model.task() == Task::QuestionAnswering) {
    CodePointCounter offset(row.pair.value());
    const Answer& answer = prediction.answer;
    return {{answer.text.empty() ? "(none)" : answer.text, span_cell(offset, answer.span),
             score_cell(answer.score)}};
  }
  const auto append = [&](const std::vector<ScoredLabel>& labels, const std::string& name) {
    for (const ScoredLabel& label : labels) {
      const bool is_chosen = is_multi_label ? label.score >= kMultiLabelThreshold : &label == labels.data();
      if (is_chosen || !chosen_only) {
        rows.push_back({shortened(label.label, kShownTextWidth), score_cell(label.score), name});
      }
    }
  };
  if (prediction.entities.empty()) append(prediction.labels, "");  // a text's spans say more
  if (!rows.empty() && !prediction.evidence.empty())
    rows[0].back() = evidence_cell(row.text, prediction.evidence);
  for (const Ranking& ranking : prediction.more) append(ranking.labels, ranking.name);
  CodePointCounter offset(row.text);
  for (const Entity& entity : prediction.entities) {
    rows.push_back({entity.label, shortened(text_in(row.text, entity.span), kShownTextWidth),
                    span_cell(offset, entity.span), score_cell(entity.score)});
  }
  return rows;
}

}  // namespace

void TextCommand::add_prediction(const Description& model, const io::Row& row, const Prediction& prediction,
                                 const PredictOptions& options) {
  truncated_ += prediction.truncated;
  if (json_) return print_json(row, prediction_json(model, row, prediction, options.explain, false));
  TableRows rows;
  const bool chosen_only = has_several() && !options.top_k && !options.threshold;
  if (!row.is_missing)
    rows =
        prediction_rows(model, row, prediction, chosen_only, model.is_multi_label() || options.multi_label);
  if (rows.empty()) rows.push_back({"(none)"});
  for (std::vector<std::string>& cells : rows) {
    const auto open_with = [&](const std::string& text) {
      cells.insert(cells.begin(), &cells == rows.data() ? shortened(text, kShownTextWidth) : "");
    };
    if (has_several()) open_with(row.image_path.empty() ? row.text : row.image_path);
    if (row.id) open_with(*row.id);
    table_.add(std::move(cells));
  }
}

void TextCommand::predict_on_all_threads(const Description& model, const PredictOptions& options,
                                         bool has_spans, ThreadPool& threads, Reporter& reporter,
                                         FunctionRef<Prediction(const io::Row&, int thread)> predict) {
  const auto prepare = [&](std::vector<io::Row> rows, int thread) -> io::Delivery {
    std::string lines;
    std::vector<std::pair<io::Row, Prediction>> for_table;
    std::exception_ptr error;
    try {
      for (io::Row& row : rows) {
        Prediction prediction = io::in_place_of(row, [&] { return predict(row, thread); });
        if (json_) {
          lines.append(with_id(row, prediction_json(model, row, prediction, options.explain, has_spans))) +=
              '\n';
        } else {
          for_table.emplace_back(std::move(row), std::move(prediction));
        }
        reporter.poll();
      }
    } catch (const Error&) {
      error = std::current_exception();
    }
    return [&, text = std::move(lines), answers = std::move(for_table), error] {
      print(text);
      for (const auto& [row, prediction] : answers) add_prediction(model, row, prediction, options);
      flush();
      if (error) std::rethrow_exception(error);
    };
  };
  answer_texts(reporter, [&] {
    const io::Needs needs;
    io::Batches batches(source_, needs, reporter);
    io::pipe_batches(batches, threads, prepare);
  });
}

}  // namespace textlite::cli
