#include "tools/quantize/input_set.h"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "device/base/error.h"
#include "device/tasks/values.h"
#include "tools/evaluate/examples.h"
#include "tools/evaluate/tensor_lines.h"
#include "tools/io/file_system.h"
#include "tools/io/text_stream.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

constexpr size_t kLongestTensorOpening = 512;
constexpr size_t kQuestionBytes = 24;

constexpr size_t kFewestCalibrationRows = 4;
constexpr size_t kFewCalibrationRows = 32;
constexpr size_t kDataRows = 2000;
/// `auto` takes these where the first rows have turned a mixture down.
constexpr size_t kSpareDataRows = 3000;
/// Of a calibration set or a corpus.
constexpr size_t kHeldOutRows = 256;
constexpr size_t kHeldOutShare = 5;  // one row in this many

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
    {"When does the train leave?", "The last train to Edinburgh leaves at 11:40, from platform two."},
    {"How much was the refund?", "I was charged twice, and the refund of $58 has still not arrived."},
    {"Who wrote the report?", "The report was written by Amina Yusuf of the World Health Organization."},
    {"Where is the museum?", "The museum is in Lisbon; it is small, but worth an afternoon."},
    {"What did she lose?", "She lost her bank card on the bus and wants to order a new one."},
    {"What do bees collect?", "Bees collect nectar, which they turn into honey."},
    {"Who founded the company?", "Kenji Tanaka founded the company in Osaka in 1987."},
    {"What was good?", "The acting was good, though the plot made very little sense."},
    {"How many people voted?", "About 40,000 people voted in Sunday's election in Malta."},
    {"What is missing?", "My parcel arrived today, but the charger is missing."},
    {"Which river flooded?", "After a week of rain, the Danube flooded parts of Budapest."},
    {"What should I take?", "You should take an umbrella, since storms are likely tonight."},
    {"Who scored?", "Ortega scored in the final minute, and Valencia went top of the league."},
    {"What did Apple announce?", "On Monday Apple announced a cheaper laptop for students."},
    {"How was the room?", "The room was clean, but I would not stay there again."},
    {"What can't he remember?", "He can't remember his password, so he can't log in."},
    {"When was the bridge built?", "The bridge was built in 1932 and repaired after the war."},
    {"What causes tides?", "Tides are caused mainly by the gravity of the Moon."},
    {"Where did they move?", "Last spring the Okafors moved from Lagos to Toronto."},
    {"What does the app do?", "Since the update the app crashes whenever I open a photo."},
    {"Who resigned?", "Finance minister Elena Petrova resigned after a row over taxes."},
    {"How long is the course?", "The course lasts six weeks and is free for beginners."},
    {"What did the doctor prescribe?", "The doctor prescribed antibiotics and told me to rest."},
    {"What was delicious?", "Wow, the soup was delicious! We'll definitely be back."},
    {"Which planet is largest?", "Jupiter is the largest planet, and Mercury is the smallest."},
    {"What rose?", "Oil prices rose by 3% as traders waited for news from Vienna."},
    {"Who sings the song?", "The song is sung by Nina Simone, and it never fails to move me."},
    {"What does she want to cancel?", "She wants to cancel her subscription before it renews in May."},
    {"How did the sequel feel?", "Not bad exactly, but the sequel felt tired."},
    {"Where is the meeting?", "Tomorrow's meeting is in the library, not in room 12."},
    {"What did the police find?", "Police in Chicago found the stolen painting in a garage."},
    {"What is the capital of Peru?", "Lima is the capital of Peru and its largest city."},
};

/// Reservoir sampling: keeps an even draw of what it is offered, in a random order. It is the same with every
/// standard library, which that of std::sample is not.
template <typename T>
class Reservoir {
 public:
  /// With a `size` of 0 it keeps everything, in order.
  Reservoir(size_t size, size_t spare) : kept_{size}, spare_{spare} {}

  void offer(T item) {
    if (kept_.size == 0) return kept_.items.push_back(std::move(item));
    if (kept_.exchange(item)) spare_.exchange(item);
  }

  /// The draw, and then the spare items.
  std::vector<T> take() {
    std::ranges::move(spare_.items, std::back_inserter(kept_.items));
    return std::move(kept_.items);
  }

 private:
  struct Slots {
    size_t size;
    size_t offered = 0;
    std::mt19937_64 random;
    std::vector<T> items;

    /// Returns whether `item` then holds one that has no slot.
    bool exchange(T& item) {
      const size_t place = random() % ++offered;
      if (items.size() < size) {
        items.push_back(std::move(item));
        std::swap(items[place], items.back());
        return false;
      }
      if (place < size) std::swap(items[place], item);
      return true;
    }
  };

  Slots kept_;
  Slots spare_;
};

/// Any model may be given tensors. Such a file starts with `{"input name": [`.
bool holds_tensors(const Preprocessor& model, const InputRequest& request) {
  if (!model.why_only_tensors().empty()) return true;
  const std::string* content = request.columns.content_of(request.path);
  if (!content && (request.path == "-" || !io::is_file(request.path))) return false;
  std::string start;
  io::TextStream(request.path, "", content).read(start);
  start.resize(std::min(start.size(), kLongestTensorOpening));
  std::erase_if(start, [](unsigned char letter) { return letter <= ' ' || letter > '~'; });
  const size_t end = start.find("\":[");
  return start.starts_with("{\"") && end != std::string::npos &&
         find_port(model.description().inputs, {start.substr(2, end - 2)});
}

std::vector<InputSet> read_tensor_inputs(const ModelFile& file, const InputRequest& request) {
  const std::vector<Description> signatures = describe_each_graph(file);
  std::vector<Reservoir<Example>> draws(signatures.size(), {request.draw, request.spare});
  const auto offer = [&](size_t signature, Example&& example) { draws[signature].offer(std::move(example)); };
  evaluate::read_tensor_lines(request.path, signatures, offer, request.columns.content_of(request.path));
  std::vector<InputSet> all(file.graphs.size(), InputSet{request.path});
  for (size_t index = 0; index < signatures.size(); ++index) {
    InputSet& inputs = all[signatures[index].graph];
    for (Example& example : draws[index].take()) {
      inputs.rows.push_back({.place = example.place});
      inputs.tensors.push_back(std::move(example.tensors));
    }
  }
  return all;
}

/// Ids are spread over their table, and floats from 0 to 1. Other integers are 1, which is safe as a mask.
std::optional<Sample> made_up_sample(const Graph& graph, std::mt19937_64& random) {
  Sample sample;
  for (const TensorId id : graph.inputs) {
    const Tensor& input = graph.tensors[id];
    if (input.type == DType::String) return std::nullopt;
    int32_t table_rows = INT32_MAX;
    for (const size_t index : lookups_of(graph, id)) {
      const Operator& op = graph.operators[index];
      table_rows = std::min(table_rows, graph.tensors[op.inputs[weight_use(graph, op)->input]].shape[0]);
    }
    std::vector<double> values(input.shape.count(), 1);
    for (double& value : values) {
      if (table_rows < INT32_MAX) {
        value = static_cast<double>(random() % std::max(table_rows, 1));
      } else if (input.type == DType::Float32) {
        value = static_cast<double>(random() % 256) / 255;
      }
    }
    sample.push_back(tensor_of(values, input.shape, {.type = input.type}));
  }
  return sample;
}

InputSet read_row_inputs(const Description& model, const InputRequest& request, Reporter& reporter) {
  io::Reader reader(request.path, evaluate::needs_of(model, request.labels), request.columns, &reporter);
  Reservoir<io::Row> draw(request.draw, request.spare);
  for (io::Row row; reader.next(row);) {
    const bool is_blank = row.image_path.empty() && row.text.find_first_not_of(" \t") == std::string::npos;
    if (!is_blank || row.is_labelled) draw.offer(row);
  }
  return {request.path, draw.take()};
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

/// The inputs of each of the file's graphs. Only the default signature's can be texts or pictures.
std::vector<InputSet> read_inputs_by_graph(const ModelFile& file, const InputRequest& request,
                                           Reporter& reporter) {
  const Preprocessor model(file);
  if (holds_tensors(model, request)) return read_tensor_inputs(file, request);
  std::vector<InputSet> all(file.graphs.size());
  all[model.description().graph] = read_row_inputs(model.description(), request, reporter);
  return all;
}

/// Makes rows of plain text fit the model's task, with questions or choices where it needs them.
InputSet inputs_from_texts(const Description& model, std::string source, std::vector<io::Row> rows) {
  for (size_t index = 0; index < rows.size(); ++index) {
    io::Row& row = rows[index];
    if (model.task() == Task::QuestionAnswering && !row.pair) {
      row.pair = row.text;
      const size_t end = row.text.rfind(' ', kQuestionBytes);
      row.text = (end == std::string::npos ? "What" : row.text.substr(0, end)) + '?';
    } else if (model.task() == Task::MultipleChoice) {
      const io::Row& next = rows[(index + 1) % rows.size()];
      row.choices = {row.pair.value_or(row.text), next.pair.value_or(next.text)};
    }
  }
  if (!model.takes_pairs()) {
    for (io::Row& row : rows) row.pair.reset();
  }
  return {std::move(source), std::move(rows)};
}

using TextSet = std::unordered_set<std::string_view>;

void check_calibration_size(std::span<const InputSet> inputs, const QuantizationOptions& options,
                            Reporter& reporter) {
  const size_t wanted = options.calibration_samples;
  const size_t rows = std::min(wanted, std::ranges::max_element(inputs, {}, &InputSet::size)->size());
  if (rows < std::min(kFewestCalibrationRows, wanted)) {
    fail(ErrorCode::BadInput, "the calibration set {} {}; give about 200 typical inputs",
         options.calibration_dataset,
         rows == 0 ? "is empty" : fmt::format("has too few rows (only {})", rows));
  }
  if (rows < kFewCalibrationRows) {
    reporter.warn(fmt::format(
        "only {} rows of {} are drawn for calibration; so few may cost accuracy, and about 200 are best",
        rows, options.calibration_dataset));
  }
}

std::vector<io::Row> read_trimming_corpus(const QuantizationOptions& options) {
  io::Reader reader(options.trim_vocabulary, {.pair = io::Need::IfPresent}, options.columns);
  std::vector<io::Row> rows;
  for (io::Row row; reader.next(row);) {
    if (!row.text.empty() || row.pair)
      rows.push_back({.place = row.place, .text = row.text, .pair = row.pair});
  }
  if (rows.empty()) {
    fail(ErrorCode::BadInput, "the corpus {} is empty; give texts like those that the model will read",
         options.trim_vocabulary);
  }
  return rows;
}

void add_texts(const io::Row& row, TextSet& texts) {
  texts.insert(row.text);
  if (row.pair) texts.insert(*row.pair);
}

/// The hashes of the candidates that are new to the model, and of enough others to make up a fifth.
std::unordered_set<size_t> choose_held_out(const InputSet& candidates, const InputSet& calibration,
                                           const std::vector<io::Row>& corpus, size_t least, size_t most) {
  std::unordered_set<size_t> calibrating;
  for (size_t row = 0; row < calibration.size(); ++row) calibrating.insert(calibration.hash_of(row));
  TextSet texts;
  for (const io::Row& row : corpus) add_texts(row, texts);
  texts.erase("");

  std::unordered_set<size_t> distinct;
  std::unordered_set<size_t> chosen;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const io::Row& row = candidates.rows[index];
    const size_t hash = candidates.hash_of(index);
    distinct.insert(hash);
    const bool is_in_corpus = texts.contains(row.text) || (row.pair && texts.contains(*row.pair));
    if (!calibrating.contains(hash) && !is_in_corpus) chosen.insert(hash);
  }
  const size_t wanted = std::clamp(distinct.size() / kHeldOutShare, least, most);
  for (size_t index = candidates.size(); index > 0 && chosen.size() < wanted;)
    chosen.insert(candidates.hash_of(--index));
  return chosen;
}

}  // namespace

std::vector<Description> describe_each_graph(const ModelFile& file) {
  std::vector<Description> signatures = {describe(file)};
  for (const Signature& signature : file.signatures) {
    if (signature.graph != signatures[0].graph) signatures.push_back(describe(file, signature.key));
  }
  return signatures;
}

InputSet InputSet::where(FunctionRef<bool(size_t)> passes) const {
  InputSet result{.source = source, .has_guessed_labels = has_guessed_labels};
  for (size_t index = 0; index < size(); ++index) {
    if (!passes(index)) continue;
    result.rows.push_back(rows[index]);
    if (!tensors.empty()) result.tensors.push_back(tensors[index]);
  }
  return result;
}

InputSet InputSet::part(size_t first, size_t count) const {
  return where([&](size_t index) { return index >= first && index - first < count; });
}

size_t InputSet::hash_of(size_t index) const {
  const io::Row& row = rows[index];
  std::string all = row.text + '\0' + row.pair.value_or("") + '\0' + row.image_path;
  for (const std::string& choice : row.choices) all.append(1, '\0').append(choice);
  if (!tensors.empty()) {
    for (const TensorValue& value : tensors[index]) all.append(value.bytes.begin(), value.bytes.end());
  }
  return std::hash<std::string>()(all);
}

Example InputSet::example(const Description& model, size_t index) const {
  if (tensors.empty()) return evaluate::probe_of(model, rows[index]);
  Example example{.tensors = tensors[index], .place = rows[index].place};
  for (size_t input = 0; input < std::min(example.tensors.size(), model.inputs.size()); ++input) {
    TensorValue& value = example.tensors[input];
    const Tensor& wanted = model.inputs[input].tensor;
    if (value.type == wanted.type || value.type == DType::String) continue;
    const std::vector<float> reals = real_values(value.view(), {});
    value = tensor_of(std::vector<double>(reals.begin(), reals.end()), value.shape, wanted);
  }
  return example;
}

bool InputSet::can_score(const Description& model) const {
  if (rows.empty() || model.task() == Task::FillMask || model.task() == Task::Unknown) return false;
  return std::ranges::all_of(rows, [&](const io::Row& row) {
    return row.is_labelled && (model.task() != Task::FeatureExtraction || row.pair);
  });
}

InputSet read_input_set(const ModelFile& file, const InputRequest& request, Reporter& reporter) {
  const Description model = describe(file);
  InputSet inputs = std::move(read_inputs_by_graph(file, request, reporter)[model.graph]);
  if (inputs.size() == 0)
    fail(ErrorCode::BadInput, "{} has no rows; give a file of typical inputs", request.path);
  return with_guessed_labels(model, std::move(inputs), request);
}

InputSet built_in_inputs(const ModelFile& file, size_t count) {
  const Preprocessor model(file);
  const Description& description = model.description();
  InputSet inputs{"built-in inputs"};
  if (!model.why_only_tensors().empty() || description.takes_pictures()) {
    std::mt19937_64 random;
    while (inputs.size() < count) {
      std::optional<Sample> sample = made_up_sample(file.graphs[description.graph], random);
      if (!sample) break;
      inputs.rows.push_back({.place = inputs.source});
      inputs.tensors.push_back(*std::move(sample));
    }
    return inputs;
  }
  const bool asks =
      description.task() == Task::QuestionAnswering || description.task() == Task::MultipleChoice;
  for (const auto& [question, text] : io::at_most(count, kBuiltInTexts)) {
    io::Row& row = inputs.rows.emplace_back(io::Row{.place = inputs.source, .text = asks ? question : text});
    if (asks) row.pair = text;
  }
  return inputs_from_texts(description, inputs.source, std::move(inputs.rows));
}

RowSplit split_rows(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter) {
  const Description description = describe(model);
  const bool has_data = !options.data.empty();
  const size_t samples = options.calibration_samples;
  RowSplit split;
  InputSet candidates;
  if (!options.calibration_dataset.empty()) {
    split.calibration = read_inputs_by_graph(
        model, {options.calibration_dataset, options.columns, io::Need::No, samples, kHeldOutRows}, reporter);
    candidates = split.calibration[description.graph];
    if (uses_calibration(options.mode)) {
      check_calibration_size(split.calibration, options, reporter);
    } else {
      split.calibration.clear();
    }
    for (InputSet& inputs : split.calibration) inputs = inputs.part(0, samples);
  }
  const std::vector<io::Row> corpus =
      options.trim_vocabulary.empty() ? std::vector<io::Row>() : read_trimming_corpus(options);
  if (has_data) {
    const size_t spare = options.mode == Mode::Auto ? kSpareDataRows : 0;
    candidates = read_input_set(model, {options.data, options.columns, io::Need::IfPresent, kDataRows, spare},
                                reporter);
  } else if (candidates.size() == 0) {
    Reservoir<io::Row> draw(kHeldOutRows * kHeldOutShare, 0);
    for (const io::Row& row : corpus) draw.offer(row);
    candidates = inputs_from_texts(description, options.trim_vocabulary, draw.take());
  }

  InputSet none;
  InputSet& calibration = split.calibration.empty() ? none : split.calibration[description.graph];
  const std::unordered_set<size_t> chosen =
      choose_held_out(candidates, calibration, corpus, has_data ? 1 : 0, has_data ? kDataRows : kHeldOutRows);
  calibration = calibration.where([&](size_t row) { return !chosen.contains(calibration.hash_of(row)); });
  split.held_out = candidates.where([&](size_t row) { return chosen.contains(candidates.hash_of(row)); });
  if (!has_data) split.held_out = split.held_out.part(0, kHeldOutRows);
  if (!has_data || split.held_out.size() < candidates.size())
    split.held_out.source = "held-out rows of " + candidates.source;

  TextSet held_out_texts;
  for (const io::Row& row : split.held_out.rows) add_texts(row, held_out_texts);
  const auto add_to_corpus = [&](const std::string& text) {
    (held_out_texts.contains(text) ? split.held_out_corpus : split.corpus).push_back(text);
  };
  for (const io::Row& row : corpus) {
    add_to_corpus(row.text);
    if (row.pair) add_to_corpus(*row.pair);
  }
  return split;
}

}  // namespace textlite::quantize
