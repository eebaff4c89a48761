#include "tools/io/prediction_json.h"

#include "device/base/function_ref.h"
#include "device/base/half.h"
#include "device/graph/string_tensor.h"
#include "device/tasks/text_spans.h"
#include "device/tasks/values.h"
#include "tools/io/json_writer.h"

namespace textlite::io {
namespace {

void write_scored_labels(JsonWriter& json, const std::vector<ScoredLabel>& labels, bool with_index) {
  json.key("labels").begin_array();
  for (const ScoredLabel& label : labels) {
    json.begin_object().field("label", label.label).field("score", label.score);
    if (with_index) json.field("index", label.index);
    json.end_object();
  }
  json.end_array();
}

void write_rankings(JsonWriter& json, const Prediction& prediction, bool with_index) {
  write_scored_labels(json, prediction.labels, with_index);
  if (prediction.more.empty()) return;
  json.key("more").begin_array();
  for (const Ranking& ranking : prediction.more) {
    json.begin_object().field("name", ranking.name);
    write_scored_labels(json, ranking.labels, with_index);
    json.end_object();
  }
  json.end_array();
}

void write_tagged_entities(JsonWriter& json, std::string_view text, const std::vector<Entity>& entities) {
  CodePointCounter offset(text);
  json.key("entities").begin_array();
  for (const Entity& entity : entities) {
    json.begin_object().field("label", entity.label).field("text", text_in(text, entity.span));
    json.field("start", offset(entity.span.begin));
    json.field("end", offset(entity.span.end));
    json.field("score", entity.score).end_object();
  }
  json.end_array();
}

void write_answer_fields(JsonWriter& json, std::string_view context, const Answer& answer) {
  CodePointCounter offset(context);
  json.field("answer", answer.text).field("start", offset(answer.span.begin));
  json.field("end", offset(answer.span.end)).field("score", answer.score);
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

void write_raw_runs(JsonWriter& json, const Description& model,
                    std::span<const std::vector<TensorValue>> runs) {
  write_run_outputs(json, model, runs[0]);
  if (runs.size() == 1) return;
  json.key("more").begin_array();
  for (const std::vector<TensorValue>& outputs : runs.subspan(1)) {
    json.begin_object();
    write_run_outputs(json, model, outputs);
    json.end_object();
  }
  json.end_array();
}

}  // namespace

std::string prediction_json(const Description& model, const Example& example, const Prediction& prediction) {
  JsonWriter json;
  json.begin_object();
  if (!prediction.outputs.empty()) {
    write_raw_runs(json, model, prediction.outputs);
  } else if (prediction.similarity) {
    json.field("similarity", *prediction.similarity);
  } else if (model.task() == Task::FeatureExtraction) {
    json.key("embedding").array(prediction.embedding);
  } else if (model.task() == Task::TokenClassification) {
    write_tagged_entities(json, example.text, prediction.entities);
  } else if (model.task() == Task::QuestionAnswering) {
    write_answer_fields(json, example.pair.value(), prediction.answer);
  } else {
    write_rankings(json, prediction, model.task() == Task::MultipleChoice);
  }
  if (prediction.truncated) json.field("truncated", true);
  return json.end_object().text();
}

}  // namespace textlite::io
