#include <algorithm>
#include <span>

#include "tools/io/json_writer.h"
#include "tools/jobs/training.h"

namespace textlite::jobs {
namespace {

constexpr size_t kConfusionsInJson = 100;

void write_validation(const train::Report& report, io::JsonWriter& json) {
  json.begin_object().field("rows", report.rows).field("metric", report.metric).key("value");
  report.rows > 0 ? json.value(report.value) : json.null();
  json.key("labels").begin_array();
  for (const auto& [label, rows, precision, recall, f1] : report.labels) {
    json.begin_object().field("label", label).field("precision", precision).field("recall", recall);
    json.field("f1", f1).field("support", rows).end_object();
  }
  json.end_array().key("confusions").begin_array();
  for (const auto& [label, taken_for, rows] :
       std::span(report.confusions).first(std::min(kConfusionsInJson, report.confusions.size()))) {
    json.begin_object().field("label", label).field("taken_for", taken_for).field("rows", rows).end_object();
  }
  json.end_array().end_object();
}

void write_ngrams(const NGramSummary& ngrams, io::JsonWriter& json) {
  json.begin_object().field("unit", ngrams.unit);
  json.field("shortest", ngrams.shortest).field("longest", ngrams.longest);
  json.field("dimensions", ngrams.dimensions).field("bits", ngrams.bits_per_weight);
  json.field("pruned", ngrams.pruned).field("epochs", ngrams.epochs).end_object();
}

}  // namespace

std::string to_json(const TrainResult& result) {
  io::JsonWriter json;
  json.begin_object().field("output", result.output).field("bytes", result.bytes);
  json.field("rows", result.rows).field("skipped_rows", result.skipped_rows);
  json.field("label_count", result.labels).field("multi_label", result.multi_label);
  write_validation(result.validation, json.key("validation"));
  if (result.ngrams) write_ngrams(*result.ngrams, json.key("ngrams"));
  result.runs_on.add_to(json);
  return json.field("fit_seconds", result.fit_seconds).field("seconds", result.seconds).end_object().text();
}

}  // namespace textlite::jobs
