#include "tools/mediapipe/metadata_edit.h"

#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tasks/model_tokenizer.h"
#include "device/tokenize/tokenizer.h"
#include "tools/mediapipe/metadata_files.h"
#include "tools/mediapipe/metadata_writer.h"
#include "tools/mediapipe/requirements.h"
#include "tools/mediapipe/support.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

void check_metadata_options(const MetadataOptions& options) {
  const bool has_words = options.regex || (!options.vocabulary.empty() && options.sentencepiece.empty());
  const int kinds = has_words + !options.bert_vocabulary.empty() + !options.sentencepiece.empty() +
                    options.mean.has_value();
  io::require_usage(kinds <= 1, "give only one of --vocab, --bert-vocab, --sentencepiece and --mean");
  io::require_usage(!options.regex || !options.vocabulary.empty(),
                    "--regex needs --vocab FILE, with lines of `token id` or a Keras word index");
  io::require_usage(options.regex != "", R"(--regex needs a pattern of delimiters, such as "[^\w\']+")");
  io::require_usage(options.mean.has_value() == options.deviation.has_value(),
                    "--mean and --std go together");
  io::require_usage(options.deviation != 0.0F, "--std cannot be 0");
  io::require_usage(!options.calibration.empty() || (!options.score_transform && !options.default_score),
                    "--score-transform and --default-score go with --score-calibration FILE");
  io::require_usage(!options.min_parser_version || Release::parse(*options.min_parser_version).to_string() ==
                                                       *options.min_parser_version,
                    "--min-parser-version takes three numbers, such as 1.2.1");
  for (const auto* text : {&options.name, &options.description, &options.version, &options.author,
                           &options.license, &options.output_name}) {
    io::require_usage(!*text || utf8::find_invalid(**text) == std::string_view::npos,
                      "names and descriptions must be UTF-8");
  }
  io::protect_inputs(options.output, {options.bert_vocabulary, options.sentencepiece, options.vocabulary,
                                      options.calibration});
  io::protect_inputs(options.output, options.extra_files);
  for (const LabelSource& labels : options.labels) io::protect_inputs(options.output, {labels.path});
}

/// What the options' files hold.
struct NewParts {
  std::optional<Input> input;
  std::vector<LabelFile> labels;
  std::optional<CalibrationFile> calibration;
};

/// A graph's task shows only once its inputs are described.
Task task_of_graph(const Input& input, ModelFile model) {
  attach({.task = AppTask::Other, .input = input}, model);
  return describe(model).task();
}

AppTask chosen_app_task(const MetadataOptions& options, const NewParts& parts, const InspectedModel& old) {
  const bool images = input_kind(old) == InputKind::Image;
  const bool has_scores = !parts.labels.empty() || parts.calibration || options.score_threshold;
  const Task classification = images ? Task::ImageClassification : Task::TextClassification;
  if (options.task && has_scores && options.task != classification) {
    fail(ErrorCode::Usage, "labels, calibration and a threshold go with --task {} here, not with {}",
         name_of(classification), name_of(*options.task));
  }
  Task task = options.task.value_or(has_scores ? classification : old.description.task());
  if (task == Task::Unknown && parts.input) task = task_of_graph(*parts.input, old.file);
  return app_task_for(task, images).value_or(AppTask::Other);
}

/// The task's usual description, before the new parts go in.
metadata::ModelInfo fresh_info(const MetadataOptions& options, const NewParts& parts,
                               const InspectedModel& old) {
  AppDescription description{.task = chosen_app_task(options, parts, old),
                             .input = PlainInputs(),
                             .score_name = old.is_own_export ? "probability" : "score"};
  if (input_kind(old) == InputKind::String) description.input = StringInput();
  ModelFile draft = old.file;
  attach(description, draft);
  metadata::ModelInfo info = metadata::read(draft).value_or(metadata::ModelInfo());
  if (old.info && !parts.input) {
    info.graphs[0].inputs = old.graph_info().inputs;
    info.graphs[0].input_units = old.graph_info().input_units;
  }
  return info;
}

void replace_parts(const NewParts& parts, const MetadataOptions& options, metadata::GraphInfo& info,
                   ModelFile& model) {
  if (parts.input) describe_inputs(*parts.input, info, model);
  if (parts.labels.empty() && !parts.calibration && !options.score_threshold && !options.output_name) return;
  info.outputs.resize(model.graphs[0].outputs.size(), {.name = "score"});
  metadata::TensorInfo& scores = info.outputs[0];
  if (!parts.labels.empty()) set_labels(parts.labels, scores, model);
  if (parts.calibration) set_calibration(*parts.calibration, scores, model);
  if (options.score_threshold) set_threshold(*options.score_threshold, scores);
  scores.name = options.output_name.value_or(scores.name);
}

void replace_general_info(const MetadataOptions& options, metadata::ModelInfo& info, ModelFile& model) {
  info.name = options.name.value_or(info.name);
  info.description = options.description.value_or(info.description);
  info.version = options.version.value_or(info.version);
  info.author = options.author.value_or(info.author);
  info.license = options.license.value_or(info.license);
  info.min_parser_version = options.min_parser_version.value_or(info.min_parser_version);
  for (const std::string& path : options.extra_files) {
    const NamedBytes file = read_file_to_pack(path);
    std::erase_if(info.files, [&](const metadata::FileReference& old) { return old.name == file.name; });
    info.files.push_back({.name = file.name, .role = metadata::FileRole::Descriptions});
    set_entry(model.packed_files, file.name, file.bytes);
  }
}

/// Files are packed under the last parts of their paths, so one could silently take another's place.
void check_packed_names_differ(const metadata::ModelInfo& info) {
  std::vector<metadata::FileReference> files = info.files;
  const auto add = [&](const auto& more) { files.insert(files.end(), more.begin(), more.end()); };
  const metadata::GraphInfo& graph = info.graphs[0];
  if (!graph.outputs.empty()) add(graph.outputs[0].files);
  if (const metadata::ProcessUnit* tokenizer = find_tokenizer(graph)) {
    add(tokenizer->vocabularies);
    add(tokenizer->sentencepiece_models);
  }
  std::map<std::string, metadata::FileRole> roles;
  for (const metadata::FileReference& file : files) {
    if (roles.try_emplace(file.name, file.role).first->second != file.role) {
      fail(ErrorCode::BadInput, "two different files would both be packed as {}; rename yours", file.name);
    }
  }
}

/// Whether the new tokenizer is the one that was packed before, or has the tokens of textlite's own.
bool keeps_vocabulary(const InspectedModel& old, const metadata::ProcessUnit& unit, const ModelFile& model) {
  const metadata::ProcessUnit* old_unit = find_tokenizer(old.graph_info());
  if (old_unit != nullptr && old.damage.empty() &&
      tokenizer_file(old.file, *old_unit).text() == tokenizer_file(model, unit).text()) {
    return true;
  }
  const Tokenizer exact(old.description.manifest.tokenizer);
  const MediaPipeTokenizer packed = packed_tokenizer(model, unit);
  for (int32_t id = 0; id < exact.vocabulary_size(); ++id) {
    if (!exact.is_special(id) && exact.token(id) != packed.token(id)) return false;
  }
  return true;
}

/// textlite's own entry must not go on saying something else.
void update_manifest(const NewParts& parts, const InspectedModel& old, const metadata::GraphInfo& info,
                     ModelFile& model, Reporter& reporter) {
  std::optional<Manifest> manifest = read_manifest(model);
  if (!manifest) return;
  if (!parts.labels.empty()) manifest->labels = labels_of(model, info.outputs[0]);
  if (const auto* image = parts.input ? std::get_if<ImageInput>(&*parts.input) : nullptr) {
    manifest->image.scale = 1;
    manifest->image.mean = {image->mean};
    manifest->image.deviation = {image->deviation};
  } else if (parts.input && !manifest->tokenizer.empty() &&
             !keeps_vocabulary(old, *find_tokenizer(info), model)) {
    manifest->tokenizer = {};
    reporter.note("The vocabulary changed, so textlite will now tokenize for this model as MediaPipe does.");
  }
  write_manifest(*manifest, model);
}

}  // namespace

ModelFile edit_metadata(const Bytes& file, const MetadataOptions& options, Reporter& reporter) {
  check_metadata_options(options);
  const auto old = in_context(options.input, [&] { return InspectedModel::read(file, options.input); });
  if (old.graph().outputs.empty())
    fail(ErrorCode::BadInput, "{}: the model has no output to describe", options.input);
  ModelFile model = old.file;
  NewParts parts{read_input_files(options, model, reporter), read_label_files(options, model),
                 read_calibration_file(options, model)};

  const bool has_inputs = parts.input || input_kind(old) == InputKind::String;
  const bool is_whole = has_inputs && (!parts.labels.empty() || options.task);
  if (!old.damage.empty()) {
    if (!is_whole)
      fail(ErrorCode::Damaged, "{}: {}, giving both the tokenizer and --labels", options.input, old.damage);
    reporter.warn(fmt::format("{} has damaged metadata or a damaged zip; both are replaced", options.input));
  }
  const bool starts_anew = is_whole || options.task || !old.info;
  if (starts_anew && parts.labels.empty() && old.is_own_export &&
      old.description.task() == Task::TextClassification) {
    parts.labels = {{.labels = old.description.labels()}};
  }

  metadata::ModelInfo info = starts_anew ? fresh_info(options, parts, old) : *old.info;
  in_context(options.input, [&] { replace_parts(parts, options, info.graphs[0], model); });
  replace_general_info(options, info, model);
  check_packed_names_differ(info);
  in_context(options.input, [&] {
    update_manifest(parts, old, info.graphs[0], model, reporter);
    store_metadata(info, model);
  });

  return model;
}

}  // namespace textlite::mediapipe
