#include "tools/mediapipe/metadata_files.h"

#include <algorithm>
#include <charconv>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "tools/io/lines.h"
#include "tools/mediapipe/keras.h"
#include "tools/mediapipe/requirements.h"

namespace textlite::mediapipe {
namespace {

std::string packed_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_blank_line(const std::string& line) { return io::trim(line).empty(); }

/// Blank lines at the end are dropped, as long as more than `kept` lines remain.
std::vector<std::string> read_text_lines(const std::string& path, const MetadataOptions& options,
                                         size_t kept = 0) {
  std::vector<std::string> lines;
  for (io::Lines reader(path, options.encoding); reader.peek() != nullptr; reader.drop()) {
    lines.push_back(*reader.peek());
  }
  if (std::ranges::all_of(lines, is_blank_line)) fail(ErrorCode::BadInput, "{} is empty", path);
  while (lines.size() > kept && is_blank_line(lines.back())) lines.pop_back();
  return lines;
}

std::string joined_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

NamedBytes read_wordpiece_vocabulary(const std::string& path, const MetadataOptions& options) {
  std::vector<std::string> tokens = read_text_lines(path, options);
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (is_blank_line(tokens[index])) {
      fail(ErrorCode::BadInput,
           "{}, line {}: it is empty, so the ids after it are in doubt; remove the line if it stands for no "
           "id, or "
           "put a placeholder such as [unused] there",
           path, index + 1);
    }
    tokens[index] = std::string(io::trim(tokens[index]));
  }
  return {packed_name_of(path), Bytes::copy(joined_lines(tokens))};
}

/// Nothing unless the line is a token and an id, with spaces or a tab between.
std::optional<std::string> respell_token_and_id(std::string_view line) {
  const size_t gap = line.find_last_of(" \t");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::string_view token = io::trim(line.substr(0, gap));
  int32_t id = -1;
  const char* end = std::from_chars(line.data() + gap + 1, line.data() + line.size(), id).ptr;
  if (id < 0 || end != line.data() + line.size() || token.find(' ') != std::string_view::npos)
    return std::nullopt;
  return fmt::format("{} {}\n", token, id);
}

NamedBytes regex_vocabulary_of(const std::vector<std::string>& lines, const std::string& path) {
  std::string text;
  for (size_t number = 0; const std::string& line : lines) {
    ++number;
    if (is_blank_line(line)) continue;
    const std::optional<std::string> entry = respell_token_and_id(io::trim(line));
    if (!entry) {
      fail(ErrorCode::BadInput,
           "{}, line {}: expected a token, a space and its id, as in \"<PAD> 0\"; for a file with one token "
           "a line, "
           "use --bert-vocab",
           path, number);
    }
    text += *entry;
  }
  return {packed_name_of(path), Bytes::copy(text)};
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

/// Returns the position of the ids.
size_t check_bert_names(const MetadataOptions& options, const ModelFile& model) {
  if (const size_t count = model.graphs[0].inputs.size(); count != 3) {
    fail(ErrorCode::BadInput, "a BERT or SentencePiece tokenizer feeds 3 inputs, and {} has {}{}",
         options.input, count, count == 1 ? "; for one input, use --regex and --vocab" : "");
  }
  try {
    const size_t ids = input_position(model, options.ids_name);
    input_position(model, options.mask_name);
    input_position(model, options.segment_name);
    return ids;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}; name them with --ids-name, --mask-name and --segment-name", options.input,
         error.what());
  }
}

BertInput read_bert_input(const MetadataOptions& options, const ModelFile& model) {
  const size_t ids = check_bert_names(options, model);
  BertInput input{.sentencepiece = !options.sentencepiece.empty(),
                  .ids_name = options.ids_name,
                  .mask_name = options.mask_name,
                  .segment_name = options.segment_name};
  if (input.sentencepiece) {
    input.tokenizer_file = read_file_to_pack(options.sentencepiece);
    if (!options.vocabulary.empty()) input.piece_list = read_file_to_pack(options.vocabulary);
    const MediaPipeTokenizer tokenizer = in_context(
        options.sentencepiece, [&] { return MediaPipeTokenizer::sentencepiece(input.tokenizer_file.bytes); });
    check_vocabulary(tokenizer, {"[CLS]", "[SEP]"}, options.sentencepiece, ids, model);
    return input;
  }
  input.tokenizer_file = read_wordpiece_vocabulary(options.bert_vocabulary, options);
  const MediaPipeTokenizer tokenizer = MediaPipeTokenizer::wordpiece(input.tokenizer_file.bytes);
  check_vocabulary(tokenizer, {"[CLS]", "[SEP]", "[UNK]"}, options.bert_vocabulary, ids, model);
  return input;
}

/// A blank line is a class without a name only where the count shows that it must be.
std::vector<std::string> read_labels(const std::string& path, const MetadataOptions& options,
                                     const ModelFile& model) {
  std::vector<std::string> labels = read_text_lines(path, options);
  if (const std::string text = joined_lines(labels); is_json(text, path)) {
    labels = in_context(path, [&] { return labels_in_json(text); });
  }
  if (labels.size() != class_count(model)) std::erase_if(labels, is_blank_line);
  for (std::string& label : labels) label = std::string(io::trim(label));
  expect_one_for_each_class(labels.size(), "labels", path, model);
  return labels;
}

std::vector<std::string> checked_labels(const std::vector<std::string>& labels, const ModelFile& model) {
  for (const std::string& label : labels) {
    io::require_usage(label.find_first_of("\r\n") == std::string::npos, "a label cannot hold a line break");
  }
  expect_one_for_each_class(labels.size(), "labels", "the list", model);
  return labels;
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

}  // namespace

NamedBytes read_file_to_pack(const std::string& path) { return {packed_name_of(path), map_file(path)}; }

std::optional<Input> read_input_files(const MetadataOptions& options, const ModelFile& model,
                                      Reporter& reporter) {
  if (!options.bert_vocabulary.empty() || !options.sentencepiece.empty())
    return read_bert_input(options, model);
  if (!options.vocabulary.empty()) return read_regex_input(options, model, reporter);
  if (options.mean && options.deviation) return ImageInput{*options.mean, *options.deviation};
  return std::nullopt;
}

std::vector<LabelFile> read_label_files(const MetadataOptions& options, const ModelFile& model) {
  std::vector<LabelFile> files;
  for (const LabelSource& source : options.labels) {
    const std::string name =
        source.locale.empty() ? "labels.txt" : fmt::format("labels_{}.txt", source.locale);
    if (std::ranges::find(files, name, &LabelFile::name) != files.end()) {
      fail(ErrorCode::Usage, "two label files have the same locale; give each its own, as in --labels fr={}",
           source.path);
    }
    files.push_back(
        {source.path.empty() ? checked_labels(source.names, model) : read_labels(source.path, options, model),
         name, source.locale});
  }
  return files;
}

std::optional<CalibrationFile> read_calibration_file(const MetadataOptions& options, const ModelFile& model) {
  if (options.calibration.empty()) return std::nullopt;
  const size_t classes = class_count(model);
  std::vector<std::string> lines = read_text_lines(options.calibration, options, classes);
  for (std::string& line : lines) line = respell_sigmoid(line);
  while (lines.size() > classes && lines.back().empty()) lines.pop_back();
  std::string text = joined_lines(lines);
  text.pop_back();  // MediaPipe would count one more class after a final newline
  in_context(options.calibration, [&] { metadata::parse_sigmoids(text); });
  expect_one_for_each_class(lines.size(), "lines", options.calibration, model);
  return CalibrationFile{{"score_calibration.txt", Bytes::copy(text)},
                         options.score_transform.value_or(metadata::ScoreTransform::Identity),
                         options.default_score.value_or(0)};
}

}  // namespace textlite::mediapipe
