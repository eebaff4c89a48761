#include "tools/mediapipe/metadata_edit.h"

#include <algorithm>
#include <map>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/utf8.h"
#include "device/tasks/model_tokenizer.h"
#include "device/tokenize/tokenizer.h"
#include "tools/io/lines.h"
#include "tools/io/paths.h"
#include "tools/mediapipe/app_verdicts.h"
#include "tools/mediapipe/keras.h"
#include "tools/mediapipe/metadata_writer.h"
#include "tools/mediapipe/task_metadata.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

using verdicts::InspectedModel;

/// In the words of MediaPipe's own writer.
constexpr const char* kCalibrationDescription =
    "Contains sigmoid-based score calibration parameters. The main purposes of score calibration is to make "
    "scores across classes comparable, so that a common threshold can be used for all output classes.";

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

// The files that are packed are checked against the model, and respelled as MediaPipe needs: UTF-8 with no
// byte-order mark, and lines that end in LF.

NamedBytes read_file_to_pack(const std::string& path) { return {io::file_name_of(path), map_file(path)}; }

bool is_blank_line(const std::string& line) { return io::trim(line).empty(); }

/// Blank lines at the end are dropped, as long as more than `kept` lines remain.
std::vector<std::string> read_text_lines(const std::string& path, const MetadataOptions& options,
                                         size_t kept = 0) {
  std::vector<std::string> lines;
  for (io::Lines reader(path, options.encoding); reader.peek() != nullptr;) lines.push_back(reader.take());
  if (std::ranges::all_of(lines, is_blank_line)) fail(ErrorCode::BadInput, "{} is empty", path);
  while (lines.size() > kept && is_blank_line(lines.back())) lines.pop_back();
  return lines;
}

std::string joined_lines(const std::vector<std::string>& lines) { return io::join(lines, "\n") + '\n'; }

NamedBytes read_wordpiece_vocabulary(const std::string& path, const MetadataOptions& options) {
  std::vector<std::string> tokens = read_text_lines(path, options);
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (is_blank_line(tokens[index])) {
      fail(ErrorCode::BadInput,
           "{}, line {}: it is empty, so the ids after it are in doubt; remove the line if it stands for no "
           "id, or put a placeholder such as [unused] there",
           path, index + 1);
    }
    tokens[index] = std::string(io::trim(tokens[index]));
  }
  return {io::file_name_of(path), Bytes::copy(joined_lines(tokens))};
}

/// From lines of a token and an id, with spaces or a tab between.
NamedBytes regex_vocabulary_of(const std::vector<std::string>& lines, const std::string& path) {
  std::string text;
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = io::trim(lines[index]);
    if (line.empty()) continue;
    const size_t gap = line.find_last_of(" \t");
    const std::string_view token = io::trim(line.substr(0, gap));
    const std::optional<int32_t> id =
        gap == std::string_view::npos ? std::nullopt : io::index_in(line.substr(gap + 1));
    if (!id || token.find(' ') != std::string_view::npos) {
      fail(ErrorCode::BadInput,
           "{}, line {}: expected a token, a space and its id, as in \"<PAD> 0\"; for a file with one token "
           "a line, use --bert-vocab",
           path, index + 1);
    }
    text += fmt::format("{} {}\n", token, *id);
  }
  return {io::file_name_of(path), Bytes::copy(text)};
}

void check_vocabulary(const MediaPipeTokenizer& tokenizer,
                      std::initializer_list<std::string_view> special_tokens, const std::string& path,
                      size_t ids_position, const ModelFile& model) {
  std::string missing;
  for (const std::string_view token : special_tokens) {
    if (!tokenizer.find(token)) missing += fmt::format("{}{}", missing.empty() ? "" : " and ", token);
  }
  if (!missing.empty()) {
    fail(ErrorCode::BadInput,
         "{} lacks {}, which MediaPipe needs; give the vocabulary that the model was trained "
         "with, and rename its special tokens if they are spelt otherwise",
         path, missing);
  }
  const Graph& graph = model.graphs[0];
  if (ids_position >= graph.inputs.size()) return;
  const std::optional<int32_t> rows = table_rows(graph, graph.inputs[ids_position]);
  if (rows && tokenizer.vocabulary_size() > *rows) {
    fail(ErrorCode::BadInput,
         "{} has {} entries, but the model's embedding table has only {} rows; give the vocabulary that the "
         "model was trained with",
         path, tokenizer.vocabulary_size(), *rows);
  }
}

RegexInput read_regex_input(const MetadataOptions& options, const ModelFile& model, Reporter& reporter) {
  const std::string& path = options.vocabulary;
  const std::vector<std::string> lines = read_text_lines(path, options);
  RegexInput input;
  if (const std::string text = joined_lines(lines); is_json(text, path)) {
    const Graph& graph = model.graphs[0];
    const auto rows = graph.inputs.empty() ? std::nullopt : table_rows(graph, graph.inputs[0]);
    input = in_context(path, [&] { return keras_input(text, rows, reporter); });
  } else {
    io::require_usage(options.regex.has_value(),
                      "--vocab goes with --regex, unless it is a Keras word index in JSON; for a WordPiece "
                      "vocabulary, use --bert-vocab");
    input.vocabulary = regex_vocabulary_of(lines, path);
  }
  input.delimiter_pattern = options.regex.value_or(input.delimiter_pattern);
  const MediaPipeTokenizer tokenizer = in_context(fmt::format("--regex with {}", options.vocabulary), [&] {
    return MediaPipeTokenizer::regex(input.delimiter_pattern, input.vocabulary.bytes);
  });
  check_vocabulary(tokenizer, {}, options.vocabulary, 0, model);
  return input;
}

BertInput read_bert_input(const MetadataOptions& options, const ModelFile& model) {
  if (const size_t count = model.graphs[0].inputs.size(); count != 3) {
    fail(ErrorCode::BadInput, "a BERT or SentencePiece tokenizer feeds 3 inputs, and {} has {}{}",
         options.input, count, count == 1 ? "; for one input, use --regex and --vocab" : "");
  }
  BertInput input{
      .ids_name = options.ids_name, .mask_name = options.mask_name, .segment_name = options.segment_name};
  size_t ids = 0;
  try {
    ids = input_positions(input, model)[0];
  } catch (const Error& error) {
    fail(error.code(), "{}: {}; name them with --ids-name, --mask-name and --segment-name", options.input,
         error.what());
  }
  if (options.sentencepiece.empty()) {
    input.vocabulary = read_wordpiece_vocabulary(options.bert_vocabulary, options);
    check_vocabulary(MediaPipeTokenizer::wordpiece(input.vocabulary->bytes), {"[CLS]", "[SEP]", "[UNK]"},
                     options.bert_vocabulary, ids, model);
    return input;
  }
  input.sentencepiece = read_file_to_pack(options.sentencepiece);
  if (!options.vocabulary.empty()) input.vocabulary = read_file_to_pack(options.vocabulary);
  const MediaPipeTokenizer tokenizer = in_context(
      options.sentencepiece, [&] { return MediaPipeTokenizer::sentencepiece(input.sentencepiece->bytes); });
  check_vocabulary(tokenizer, {"[CLS]", "[SEP]"}, options.sentencepiece, ids, model);
  return input;
}

LabelFile read_labels(const LabelSource& source, const MetadataOptions& options, const ModelFile& model) {
  const std::string& path = source.path;
  std::vector<std::string> labels = path.empty() ? source.names : read_text_lines(path, options);
  if (path.empty()) {
    for (const std::string& label : labels)
      io::require_usage(label.find_first_of("\r\n") == std::string::npos, "a label cannot hold a line break");
  } else {
    labels = labels_in_json(joined_lines(labels), path).value_or(labels);
    // A blank line is a class without a name only where the count shows that it must be.
    if (labels.size() != class_count(model)) std::erase_if(labels, is_blank_line);
    for (std::string& label : labels) label = std::string(io::trim(label));
  }
  expect_one_for_each_class(labels.size(), "labels", path.empty() ? "the list" : path, model);
  return {labels, source.locale};
}

/// Undoes what a spreadsheet adds: quotes, empty last cells, and other separators with decimal commas.
std::string respell_sigmoid(std::string line) {
  std::erase(line, '"');
  line = std::string(io::trim(line));
  if (line.find(';') != std::string::npos ||
      (line.find('\t') != std::string::npos && line.find(",\t") == std::string::npos)) {
    for (char& c : line) c = c == ',' ? '.' : c == ';' || c == '\t' ? ',' : c;
  }
  return line.substr(0, line.find_last_not_of(", ") + 1);
}

NamedBytes read_calibration(const MetadataOptions& options, const ModelFile& model) {
  const size_t classes = class_count(model);
  std::vector<std::string> lines = read_text_lines(options.calibration, options, classes);
  for (std::string& line : lines) line = respell_sigmoid(line);
  while (lines.size() > classes && lines.back().empty()) lines.pop_back();
  // MediaPipe would count one more class after a final newline.
  const std::string text = io::join(lines, "\n");
  in_context(options.calibration, [&] { metadata::parse_sigmoids(text); });
  expect_one_for_each_class(lines.size(), "lines", options.calibration, model);
  return {"score_calibration.txt", Bytes::copy(text)};
}

/// What the options' files hold.
struct NewParts {
  std::optional<Input> input;
  std::vector<LabelFile> labels;
  std::optional<NamedBytes> calibration;
};

NewParts read_parts(const MetadataOptions& options, const ModelFile& model, Reporter& reporter) {
  NewParts parts;
  if (!options.bert_vocabulary.empty() || !options.sentencepiece.empty()) {
    parts.input = read_bert_input(options, model);
  } else if (!options.vocabulary.empty()) {
    parts.input = read_regex_input(options, model, reporter);
  } else if (options.mean && options.deviation) {
    parts.input = ImageInput{*options.mean, *options.deviation};
  }
  for (const LabelSource& source : options.labels) {
    if (std::ranges::count(parts.labels, source.locale, &LabelFile::locale) > 0) {
      fail(ErrorCode::Usage, "two label files have the same locale; give each its own, as in --labels fr={}",
           source.path);
    }
    parts.labels.push_back(read_labels(source, options, model));
  }
  if (!options.calibration.empty()) parts.calibration = read_calibration(options, model);
  return parts;
}

bool takes_one_string(const InspectedModel& model) {
  return model.graph().inputs.size() == 1 && model.input(0).type == DType::String;
}

/// The task's usual description, before the new parts go in.
metadata::ModelInfo fresh_info(const MetadataOptions& options, const NewParts& parts,
                               const InspectedModel& old) {
  const bool images = old.graph().inputs.size() == 1 && old.input(0).shape.rank() == 4;
  const bool has_scores = !parts.labels.empty() || parts.calibration || options.score_threshold;
  const Task classification = images ? Task::ImageClassification : Task::TextClassification;
  if (options.task && has_scores && options.task != classification) {
    fail(ErrorCode::Usage, "labels, calibration and a threshold go with --task {} here, not with {}",
         name_of(classification), name_of(*options.task));
  }
  ModelFile draft = old.file;
  Task task = options.task.value_or(has_scores ? classification : old.description.task());
  if (task == Task::Unknown && parts.input) {  // a graph's task shows only once its inputs are described
    attach({.task = task, .input = *parts.input}, draft);
    task = describe(draft).task();
  }
  metadata::ModelInfo info = usual_info(
      {.task = task, .input = takes_one_string(old) ? Input(StringInput()) : PlainInputs()}, draft);
  metadata::GraphInfo& graph = info.graphs[0];
  const bool classifies = task == Task::TextClassification || task == Task::ImageClassification;
  if (classifies && !old.is_own_export) graph.outputs[0].name = "score";  // as MediaPipe's writer has it
  if (old.info && !parts.input) {
    graph.inputs = old.graph_info().inputs;
    graph.input_units = old.graph_info().input_units;
  }
  return info;
}

void replace_parts(const NewParts& parts, const MetadataOptions& options, metadata::GraphInfo& info,
                   ModelFile& model) {
  if (parts.input) describe_inputs(*parts.input, info, model);
  if (parts.labels.empty() && !parts.calibration && !options.score_threshold && !options.output_name) return;
  info.outputs.resize(model.graphs[0].outputs.size(), {.name = "score"});
  metadata::TensorInfo& scores = info.outputs[0];
  set_labels(parts.labels, scores, model);
  if (parts.calibration) {
    constexpr auto kRole = metadata::FileRole::ScoreCalibration;
    std::erase_if(scores.files, [&](const metadata::FileReference& file) { return file.role == kRole; });
    scores.files.push_back(pack(*parts.calibration, kRole, kCalibrationDescription, model));
    set_unit({.kind = metadata::UnitKind::ScoreCalibration,
              .transform = options.score_transform.value_or(metadata::ScoreTransform::Identity),
              .default_score = options.default_score.value_or(0)},
             scores);
  }
  if (options.score_threshold)
    set_unit({.kind = metadata::UnitKind::ScoreThreshold, .threshold = *options.score_threshold}, scores);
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
    info.files.push_back(pack(file, metadata::FileRole::Descriptions, "", model));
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
  NewParts parts = read_parts(options, model, reporter);

  const bool has_inputs = parts.input || takes_one_string(old);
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
