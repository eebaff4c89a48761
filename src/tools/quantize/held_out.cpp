#include "tools/quantize/held_out.h"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "device/base/error.h"

namespace textlite::quantize {
namespace {

constexpr size_t kFewestCalibrationRows = 4;
constexpr size_t kFewCalibrationRows = 32;
constexpr size_t kDataRows = 2000;
/// `auto` takes these where the first rows have turned a mixture down.
constexpr size_t kSpareDataRows = 3000;
/// Of a calibration set or a corpus.
constexpr size_t kHeldOutRows = 256;
constexpr size_t kHeldOutShare = 5;  // one row in this many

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

/// Not by std::shuffle, whose order differs between standard libraries.
std::vector<io::Row> draw_from_corpus(const std::vector<io::Row>& corpus) {
  std::mt19937_64 random;
  std::vector<const io::Row*> order;
  for (const io::Row& row : corpus) {
    order.push_back(&row);
    std::swap(order.back(), order[random() % order.size()]);
  }
  std::vector<io::Row> rows(std::min(order.size(), kHeldOutRows * kHeldOutShare));
  for (size_t index = 0; index < rows.size(); ++index) rows[index] = *order[index];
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

InputSet rows_where(const InputSet& inputs, const std::unordered_set<size_t>& hashes, bool are_listed) {
  std::vector<size_t> indexes;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (hashes.contains(inputs.hash_of(index)) == are_listed) indexes.push_back(index);
  }
  return inputs.subset(indexes);
}

}  // namespace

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
    candidates = inputs_from_texts(description, options.trim_vocabulary, draw_from_corpus(corpus));
  }

  InputSet none;
  InputSet& calibration = split.calibration.empty() ? none : split.calibration[description.graph];
  const std::unordered_set<size_t> chosen =
      choose_held_out(candidates, calibration, corpus, has_data ? 1 : 0, has_data ? kDataRows : kHeldOutRows);
  calibration = rows_where(calibration, chosen, false);
  split.held_out = rows_where(candidates, chosen, true);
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
