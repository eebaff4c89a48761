#include "android/tools/inspection.h"
#include "binding/keywords.h"
#include "binding/module.h"
#include "device/tflite/reader.h"
#include "tools/inspect/inspection.h"
#include "tools/jobs/comparison.h"
#include "tools/jobs/export.h"
#include "tools/jobs/metadata.h"
#include "tools/jobs/quantize_file.h"
#include "tools/jobs/training.h"
#include "tools/mediapipe/metadata_view.h"
#include "tools/mediapipe/support.h"
#include "tools/write/tflite_writer.h"

namespace textlite::python {
namespace {

nb::str json_of_job(FunctionRef<std::string(Reporter&)> job) {
  std::string json;
  run_without_gil([&](Reporter& reporter) { json = job(reporter); });
  return to_str(json);
}

CheckpointSource checkpoint_source(const Keywords& keywords, const char* name) {
  CheckpointSource source{.name = keywords.path(name), .cache_dir = keywords.path("cache_dir")};
  keywords.read("revision", source.revision);
  return source;
}

quantize::QuantizationOptions quantization_options(const Keywords& keywords) {
  quantize::QuantizationOptions options{.calibration_dataset = keywords.data("calibration_dataset"),
                                        .data = keywords.data("data"),
                                        .trim_vocabulary = keywords.data("trim_vocabulary"),
                                        .columns = keywords.columns(),
                                        .threads = keywords.threads()};
  keywords.read_parsed("quantize", options.mode, quantize::parse_mode);
  keywords.read("fallback_to_float", options.fallback_to_float);
  keywords.read_choice("inputs_type", options.inputs_type, quantize::kBoundaryTypes);
  keywords.read_choice("outputs_type", options.outputs_type, quantize::kBoundaryTypes);
  keywords.read("num_calibration_samples", options.calibration_samples);
  keywords.read("max_drop", options.max_drop);
  return options;
}

nb::str export_job(const nb::dict& values) {
  const Keywords keywords(values);
  jobs::ExportOptions options{.model = checkpoint_source(keywords, "model"),
                              .output = keywords.path("output"),
                              .quantization = quantization_options(keywords)};
  exporter::ExportRequest& request = options.request;
  keywords.read_parsed("task", request.task, jobs::parse_export_task);
  request.base = keywords.path("base");
  if (const nb::object labels = keywords["labels"]; nb::isinstance<nb::list>(labels)) {
    for (const nb::handle name : labels) request.labels.push_back(Keywords::text_of("a label", name));
  } else {
    options.labels_file = keywords.path("labels");
  }
  keywords.read("sequence_length", request.sequence_length);
  keywords.read("batch_size", request.batch_size);
  keywords.read("num_choices", request.choice_count);
  keywords.read("pad_token_id", request.pad_id);
  keywords.read("width", request.width);
  keywords.read("height", request.height);
  keywords.read("num_channels", request.channels);
  keywords.read("atol", options.tolerance);
  keywords.read_choice("target", options.targets_mediapipe, mediapipe::kTargets);
  return json_of_job([&](Reporter& reporter) { return to_json(jobs::export_model(options, reporter)); });
}

nb::str quantize_job(const nb::dict& values) {
  const Keywords keywords(values);
  jobs::QuantizeFileOptions options{keywords.path("model"), keywords.path("output"),
                                    quantization_options(keywords), !keywords["quantize"].is_none()};
  keywords.read("bits", options.bits);
  keywords.read("prune", options.prune);
  keywords.read_choice("target", options.targets_mediapipe, mediapipe::kTargets);
  return json_of_job([&](Reporter& reporter) { return to_json(jobs::quantize_file(options, reporter)); });
}

nb::str train_job(const nb::dict& values) {
  const Keywords keywords(values);
  jobs::TrainOptions options{.data = keywords.data("data"),
                             .columns = keywords.columns(),
                             .output = keywords.path("output"),
                             .encoder = checkpoint_source(keywords, "encoder"),
                             .threads = keywords.threads()};
  keywords.read_choice("target", options.target, jobs::kTrainTargets);
  keywords.read_choice("task", options.identifies_languages, jobs::kTrainTasks);
  keywords.read_parsed("quantize", options.mode, quantize::parse_mode);
  keywords.read("seed", options.seed);
  if (!keywords["max_size"].is_none()) options.max_bytes = jobs::parse_size(keywords.word("max_size"));
  return json_of_job([&](Reporter& reporter) { return to_json(jobs::train_model(options, reporter)); });
}

nb::list compare_job(const nb::dict& values) {
  const Keywords keywords(values);
  const jobs::ComparisonOptions options{keywords.paths("models"), keywords.data("data"), keywords.columns(),
                                        keywords.path("html"), keywords.threads()};
  std::vector<jobs::ComparedModel> models;
  run_without_gil([&](Reporter& reporter) { models = jobs::compare_models(options, reporter); });
  return to_list(models, [](const jobs::ComparedModel& model) { return to_str(to_json(model)); });
}

nb::str inspect_job(const nb::dict& keywords) {
  const ModelSource source = Keywords(keywords).model();
  return json_of_job([&](Reporter& /*reporter*/) {
    const Bytes file = source.read();
    return android::looks_like_android_model(file.view())
               ? to_json(android::inspect_android_model(file, source.name))
               : to_json(inspect::inspect_model(file, source.name));
  });
}

/// By locale, a path or a list of names.
std::vector<mediapipe::LabelSource> label_sources(const nb::dict& labels) {
  std::vector<mediapipe::LabelSource> sources;
  for (const auto [locale, value] : labels) {
    mediapipe::LabelSource& source = sources.emplace_back();
    source.locale = Keywords::text_of("a locale", locale);
    if (nb::isinstance<nb::list>(value)) {
      for (const nb::handle name : value) source.names.push_back(Keywords::text_of("a label", name));
    } else {
      source.path = Keywords::path_of("labels", value);
    }
  }
  return sources;
}

void read_metadata_inputs(const Keywords& keywords, mediapipe::MetadataOptions& options) {
  keywords.read("regex", options.regex);
  options.vocabulary = keywords.path("vocab");
  options.bert_vocabulary = keywords.path("bert_vocab");
  options.sentencepiece = keywords.path("sentencepiece");
  keywords.read("ids_name", options.ids_name);
  keywords.read("mask_name", options.mask_name);
  keywords.read("segment_name", options.segment_name);
  keywords.read("mean", options.mean);
  keywords.read("std", options.deviation);
}

void read_metadata_outputs(const Keywords& keywords, mediapipe::MetadataOptions& options) {
  options.labels = label_sources(nb::cast<nb::dict>(keywords["labels"]));
  options.calibration = keywords.path("score_calibration");
  keywords.read_choice("score_transform", options.score_transform, mediapipe::kScoreTransforms);
  keywords.read("default_score", options.default_score);
  keywords.read("score_threshold", options.score_threshold);
  keywords.read("output_name", options.output_name);
  keywords.read_choice("task", options.task, mediapipe::kMetadataTasks);
}

void read_metadata_general(const Keywords& keywords, mediapipe::MetadataOptions& options) {
  keywords.read("name", options.name);
  keywords.read("description", options.description);
  keywords.read("model_version", options.version);
  keywords.read("author", options.author);
  keywords.read("license", options.license);
  keywords.read("min_parser_version", options.min_parser_version);
  options.extra_files = keywords.paths("pack");
  keywords.read("encoding", options.encoding);
}

nb::tuple metadata_job(const nb::dict& values, bool rewrites) {
  const Keywords keywords(values);
  const ModelSource source = keywords.model();
  const std::string folder = keywords.path("extract");
  mediapipe::MetadataOptions options{.input = source.name, .output = keywords.path("output")};
  read_metadata_inputs(keywords, options);
  read_metadata_outputs(keywords, options);
  read_metadata_general(keywords, options);

  Bytes file;
  io::JsonWriter report;
  report.begin_object();
  const nb::str json = json_of_job([&](Reporter& reporter) {
    file = source.read();
    if (rewrites) {
      const jobs::DescribedModel described = jobs::write_metadata(file, options, reporter);
      file = tflite_bytes(described.model);
      described.runs_on.add_to(report);
    }
    return in_context(source.name, [&] {
      const ModelFile model = read_tflite(file);
      if (!folder.empty()) mediapipe::extract_metadata(model, folder);
      return mediapipe::metadata_json_line(model);
    });
  });
  return nb::make_tuple(nb::bytes(file.data(), file.size()), json, to_str(report.end_object().text()));
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("export", export_job).def("quantize", quantize_job).def("train", train_job);
  module.def("compare", compare_job).def("inspect", inspect_job).def("metadata", metadata_job);
}

}  // namespace textlite::python
