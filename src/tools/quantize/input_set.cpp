#include "tools/quantize/input_set.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <random>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/tasks/values.h"
#include "tools/evaluate/examples.h"
#include "tools/evaluate/tensor_lines.h"

namespace textlite::quantize {
namespace {

constexpr size_t kFewestCalibrationRows = 4;
constexpr size_t kFewCalibrationRows = 32;
/// A long text gives many windows. Two of them say enough about it.
constexpr size_t kFeedsOfRow = 2;
constexpr size_t kRowsInLongText = 48;
constexpr size_t kLongestTensorOpening = 512;
constexpr int kMadeUpSamples = 2;
constexpr int kBuiltInChoices = 2;

/// A question, and a text that answers it.
constexpr std::pair<const char*, const char*> kBuiltInTexts[] = {
    {"What was the film like?", "The film was warm, funny and beautifully acted."},
    {"How long did we wait?", "We waited two hours for a cold and tasteless meal."},
    {"Where does Maria work?", "Maria Lopez works for Siemens in Munich."},
    {"What broke?", "The battery broke after a week, and nobody answered my emails."},
    {"Who won the match?", "Brazil won the match in Tokyo with a wonderful late goal."},
    {"Why did shares fall?", "Shares fell sharply because profits were poor."},
    {"What did James love?", "James loved the quiet little hotel near Lake Geneva."},
    {"What is dull?", "This book is dull, confused and far too long."},
};

/// Keeps an even draw of what it is offered, in a random order.
template <typename T>
class Draw {
 public:
  explicit Draw(size_t size) : size_(size) {}

  void offer(T item) {
    const size_t place = size_ == 0 ? offered_ : random_() % (offered_ + 1);
    ++offered_;
    if (size_ == 0 || kept.size() < size_) {
      kept.push_back(std::move(item));
      std::swap(kept[place], kept.back());
    } else if (place < size_) {
      kept[place] = std::move(item);
    }
  }

  std::vector<T> kept;

 private:
  size_t size_;
  size_t offered_ = 0;
  std::mt19937_64 random_;
};

bool takes_only_tensors(const Preprocessor& model) { return !model.why_only_tensors().empty(); }

/// Any model may be given tensors. Such a file starts with `{"input name": [`.
bool holds_tensors(const Preprocessor& model, const std::string& path) {
  if (takes_only_tensors(model)) return true;
  if (path == "-" || !std::filesystem::is_regular_file(path)) return false;
  std::string start(map_file(path).text().substr(0, kLongestTensorOpening));
  std::erase_if(start, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
  const size_t end = start.find("\":[");
  return start.starts_with("{\"") && end != std::string::npos &&
         find_port(model.description().inputs, {start.substr(2, end - 2)});
}

/// The default signature comes first.
std::vector<Description> describe_each_graph(const ModelFile& file) {
  std::vector<Description> signatures = {describe(file)};
  for (const Signature& signature : file.signatures) {
    if (signature.graph != signatures[0].graph) signatures.push_back(describe(file, signature.key));
  }
  return signatures;
}

/// The inputs of each signature.
std::vector<InputSet> read_tensor_inputs(std::span<const Description> signatures,
                                         const InputRequest& request) {
  std::vector<Draw<Example>> draws(signatures.size(), Draw<Example>(request.draw));
  evaluate::read_tensor_lines(request.path, signatures, [&](size_t signature, Example&& example) {
    draws[signature].offer(std::move(example));
    return true;
  });
  std::vector<InputSet> all;
  for (Draw<Example>& draw : draws) {
    InputSet& inputs = all.emplace_back(InputSet{request.path});
    for (Example& example : draw.kept) {
      inputs.rows.push_back({.place = example.place});
      inputs.tensors.push_back(std::move(example.tensors));
    }
  }
  return all;
}

/// Floats are spread from 0 to 1. Integers are 1, which is safe both as an id and as a mask.
std::optional<Sample> made_up_sample(const Description& model, std::mt19937_64& random) {
  Sample sample;
  for (const Port& port : model.inputs) {
    if (port.tensor.type == DType::String) return std::nullopt;
    std::vector<double> values(port.tensor.shape.count(), 1);
    if (port.tensor.type == DType::Float32) {
      for (double& value : values) value = static_cast<double>(random() % 256) / 255;
    }
    sample.push_back(tensor_of(values, port.tensor.shape, {.type = port.tensor.type}));
  }
  return sample;
}

Calibration empty_calibration(const Description& model) {
  return {.ids_input = find_port(model.inputs, {metadata::kIdsName, "input_ids", "input_word_ids"}),
          .mask_input = find_port(model.inputs, {metadata::kMaskName, "attention_mask", "input_mask"})};
}

/// Sums over tokens, and positions, have their widest range in a text that fills the model.
void add_long_text(const Preprocessor& model, const InputSet& inputs, Calibration& calibration) {
  const Task task = model.description().task();
  if (!calibration.mask_input || (task != Task::FeatureExtraction && task != Task::TextClassification))
    return;
  Example example;
  for (size_t row = 0; row < kRowsInLongText; ++row)
    example.text += inputs.rows[row % inputs.size()].text + ' ';
  calibration.samples.insert(calibration.samples.begin() + 1, model.feeds(example).front().tensors);
}

/// The samples of one graph for another that differs only in its batch size. None if it differs otherwise.
std::vector<Sample> resized_batches(std::vector<Sample> samples, const Graph& graph) {
  for (Sample& sample : samples) {
    if (sample.size() != graph.inputs.size()) return {};
    for (size_t input = 0; input < sample.size(); ++input) {
      const Tensor& wanted = graph.tensors[graph.inputs[input]];
      TensorValue& value = sample[input];
      if (value.shape.rank() > 0 && wanted.shape.rank() > 0) value.shape[0] = wanted.shape[0];
      if (value.type != wanted.type || value.shape != wanted.shape || value.bytes.empty() ||
          bits_of(value.type) == 0)
        return {};
      const size_t period = value.bytes.size();
      value.bytes.resize(byte_size(value.type, value.shape.count()));
      for (size_t index = period; index < value.bytes.size(); ++index)
        value.bytes[index] = value.bytes[index - period];
    }
  }
  return samples;
}

void check_calibration_size(size_t rows, const InputRequest& request, Reporter& reporter) {
  if (rows < std::min(kFewestCalibrationRows, request.draw)) {
    fail(ErrorCode::BadInput, "the calibration set {} {}; give about 200 typical inputs", request.path,
         rows == 0 ? "is empty" : fmt::format("has too few rows (only {})", rows));
  }
  if (rows < kFewCalibrationRows) {
    reporter.warn(
        fmt::format("calibrating on only {} rows of {}; so few may cost accuracy, and about 200 are best",
                    rows, request.path));
  }
}

InputSet read_row_inputs(const Description& model, const InputRequest& request, Reporter& reporter) {
  io::Reader reader(request.path, evaluate::needs_of(model, request.labels), request.columns);
  Draw<io::Row> draw(request.draw);
  for (io::Row row; reader.next(row);) {
    const bool is_blank = row.image_path.empty() && row.text.find_first_not_of(" \t") == std::string::npos;
    if (!is_blank || row.is_labelled) draw.offer(row);
  }
  if (reader.skipped_rows() > 0) reporter.warn(reader.skipped_message());
  return {request.path, std::move(draw.kept)};
}

/// A column that is not called "label" is found only where labels are required. So the file is read again as
/// `eval` would read it.
InputSet with_guessed_labels(const Description& model, InputSet inputs, InputRequest request) {
  const bool lacks_pairs = model.task() == Task::FeatureExtraction && !inputs.rows[0].pair;
  if (request.path == "-" || lacks_pairs || !inputs.tensors.empty() || inputs.can_score(model)) return inputs;
  request.labels = io::Need::Required;
  try {
    Reporter silent;
    InputSet labelled = read_row_inputs(model, request, silent);
    labelled.has_guessed_labels = true;
    return labelled.size() == inputs.size() && labelled.can_score(model) ? labelled : inputs;
  } catch (const Error&) {
    return inputs;
  }
}

}  // namespace

InputSet InputSet::part(size_t first, size_t count) const {
  const auto cut = [&](const auto& all) {
    return std::vector(all.begin() + std::min(first, all.size()),
                       all.begin() + std::min(first + count, all.size()));
  };
  return {source, cut(rows), cut(tensors), has_guessed_labels};
}

Example InputSet::example(const Description& model, size_t index) const {
  if (tensors.empty()) return evaluate::probe_of(model, rows[index]);
  return {.tensors = tensors[index], .place = rows[index].place};
}

bool InputSet::can_score(const Description& model) const {
  if (rows.empty() || model.task() == Task::FillMask || model.task() == Task::Unknown) return false;
  return std::all_of(rows.begin(), rows.end(), [&](const io::Row& row) {
    return row.is_labelled && (model.task() != Task::FeatureExtraction || row.pair);
  });
}

InputSet read_input_set(const ModelFile& file, const InputRequest& request, Reporter& reporter) {
  const Preprocessor model(file);
  InputSet inputs = holds_tensors(model, request.path)
                        ? read_tensor_inputs(describe_each_graph(file), request)[0]
                        : read_row_inputs(model.description(), request, reporter);
  if (inputs.size() == 0)
    fail(ErrorCode::BadInput, "{} has no rows; give a file of typical inputs", request.path);
  if (request.labels == io::Need::No) return inputs;
  return with_guessed_labels(model.description(), std::move(inputs), request);
}

InputSet built_in_inputs(const Preprocessor& model) {
  const Description& description = model.description();
  InputSet inputs{"built-in inputs"};
  if (takes_only_tensors(model) || description.takes_pictures()) {
    std::mt19937_64 random;
    for (int count = 0; count < kMadeUpSamples; ++count) {
      std::optional<Sample> sample = made_up_sample(description, random);
      if (!sample) break;
      inputs.rows.push_back({.place = inputs.source});
      inputs.tensors.push_back(*std::move(sample));
    }
    return inputs;
  }
  for (const auto& [question, text] : kBuiltInTexts) {
    io::Row& row = inputs.rows.emplace_back(io::Row{.place = inputs.source, .text = text});
    if (description.task() == Task::QuestionAnswering) row.text = question, row.pair = text;
    if (description.task() != Task::MultipleChoice) continue;
    row.text = question;
    for (int choice = 0; choice < kBuiltInChoices; ++choice) {
      row.choices.emplace_back(kBuiltInTexts[(inputs.size() - 1 + choice) % std::size(kBuiltInTexts)].second);
    }
  }
  return inputs;
}

Calibration calibration_of(const Preprocessor& model, const InputSet& inputs) {
  Calibration calibration = empty_calibration(model.description());
  calibration.samples = inputs.tensors;
  for (size_t row = 0; inputs.tensors.empty() && row < inputs.size(); ++row) {
    std::vector<Feed> feeds = model.feeds(inputs.example(model.description(), row));
    feeds.resize(std::min(feeds.size(), kFeedsOfRow));
    for (Feed& feed : feeds) calibration.samples.push_back(std::move(feed.tensors));
  }
  return calibration;
}

std::vector<Calibration> read_calibration(const ModelFile& file, const InputRequest& request,
                                          Reporter& reporter) {
  const Preprocessor model(file);
  std::vector<Calibration> calibration(file.graphs.size());
  if (holds_tensors(model, request.path)) {
    const std::vector<Description> signatures = describe_each_graph(file);
    std::vector<InputSet> inputs = read_tensor_inputs(signatures, request);
    for (size_t index = 0; index < signatures.size(); ++index) {
      calibration[signatures[index].graph] = empty_calibration(signatures[index]);
      calibration[signatures[index].graph].samples = std::move(inputs[index].tensors);
    }
    const auto fuller = [](const InputSet& left, const InputSet& right) {
      return left.size() < right.size();
    };
    check_calibration_size(std::max_element(inputs.begin(), inputs.end(), fuller)->size(), request, reporter);
  } else {
    const InputSet inputs = read_row_inputs(model.description(), request, reporter);
    check_calibration_size(inputs.size(), request, reporter);
    calibration[model.description().graph] = calibration_of(model, inputs);
    add_long_text(model, inputs, calibration[model.description().graph]);
  }
  for (size_t graph = 0; graph < calibration.size(); ++graph) {
    for (size_t donor = 0; donor < calibration.size() && calibration[graph].samples.empty(); ++donor) {
      calibration[graph].samples = resized_batches(calibration[donor].samples, file.graphs[graph]);
    }
  }
  return calibration;
}

}  // namespace textlite::quantize
