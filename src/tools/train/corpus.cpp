#include "tools/train/corpus.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "device/base/error.h"
#include "tools/io/labels.h"
#include "tools/io/text.h"
#include "tools/train/random.h"

namespace textlite::train {
namespace {

constexpr int32_t kMaxLabels = 10'000;

/// Each label as it was written, with its number of rows.
using Spellings = std::map<std::string, int64_t>;

/// The mark between several labels in one cell, if splitting there leaves no more labels than there were.
std::string list_separator(const Spellings& spellings) {
  for (const char* separator : {"|", ";", ","}) {
    std::set<std::string> parts;
    bool joins_labels = false;
    for (const auto& [spelling, rows] : spellings) {
      const std::vector<std::string> own = io::split(spelling, separator);
      joins_labels |= own.size() > 1 && !io::parse_number(spelling);
      parts.insert(own.begin(), own.end());
    }
    if (joins_labels && parts.size() <= spellings.size()) return separator;
  }
  return "";
}

/// Orders numbers by value, before all names.
using LabelKey = std::tuple<bool, double, std::string>;

LabelKey key_of(const std::string& label) {
  const std::optional<double> number = io::parse_number(label);
  // "1.1" and "1.10" may be different sections, so only whole numbers match by value.
  const bool is_whole =
      number && label.size() < 16 &&
      *number == static_cast<double>(static_cast<int64_t>(std::clamp(*number, -1e15, 1e15)));
  return {!number, number.value_or(0), is_whole ? "" : io::label_key(label)};
}

/// Names the labels by their commonest spellings, and returns the labels that each cell stands for.
std::map<std::string, std::vector<int32_t>> number_labels(const Spellings& cells,
                                                          const std::string& separator,
                                                          std::vector<std::string>& names) {
  std::map<LabelKey, Spellings> labels;
  for (const auto& [cell, rows] : cells) {
    for (const std::string& label : io::split(cell, separator)) labels[key_of(label)][label] += rows;
  }
  std::map<LabelKey, int32_t> numbers;
  for (const auto& [key, spellings] : labels) {
    numbers[key] = static_cast<int32_t>(names.size());
    names.push_back(std::ranges::max_element(spellings, {}, &Spellings::value_type::second)->first);
  }
  std::map<std::string, std::vector<int32_t>> meanings;
  for (const auto& [cell, rows] : cells) {
    std::vector<int32_t>& meaning = meanings[cell];
    for (const std::string& label : io::split(cell, separator)) meaning.push_back(numbers[key_of(label)]);
  }
  return meanings;
}

/// "NA" is also North America and Namibia, and "nan" is Min Nan. Each is a label only among such codes.
bool stands_among_codes(const std::string& label, const Spellings& spellings) {
  const auto is_alike = [&](const Spellings::value_type& entry) {
    const std::string& other = entry.first;
    const auto is_same_case = [&](char c) {
      return label == "NA" ? c >= 'A' && c <= 'Z' : c >= 'a' && c <= 'z';
    };
    if (label == "NA" && (other == "EMEA" || other == "APAC" || other == "LATAM")) return true;
    return other != label && other.size() == label.size() && std::ranges::all_of(other, is_same_case);
  };
  return std::ranges::count_if(spellings, is_alike) >= (label == "NA" ? 1 : 5);
}

/// For each row, its keys in the Spellings.
using LabelCells = std::vector<std::vector<const std::string*>>;

/// Drops the rows whose only label says that they have none.
void drop_unlabelled(const std::string& label, Spellings& spellings, LabelCells& cells, Corpus& corpus,
                     Reporter& reporter) {
  const auto entry = spellings.find(label);
  if (entry == spellings.end()) return;
  if (stands_among_codes(label, spellings)) {
    return reporter.warn(fmt::format(
        "'{}' is taken as a label, like the other codes; if it means that there is none, empty those cells",
        label));
  }
  size_t kept = 0;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (std::erase(cells[row], &entry->first) > 0 && cells[row].empty()) continue;
    std::swap(cells[kept], cells[row]);
    if (!corpus.pairs.empty()) std::swap(corpus.pairs[kept], corpus.pairs[row]);
    std::swap(corpus.texts[kept++], corpus.texts[row]);
  }
  reporter.warn(
      fmt::format("'{}' is taken as a missing label, in {} of the rows; if it is a label, rename it", label,
                  entry->second));
  corpus.skipped_rows += cells.size() - kept;
  cells.resize(kept);
  corpus.texts.resize(kept);
  if (!corpus.pairs.empty()) corpus.pairs.resize(kept);
  spellings.erase(entry);
}

/// Makes the none label the last, if any row has it. A row with an empty list of labels has it too, and one
/// with another label has not.
void gather_none_rows(const std::string& none_label, Corpus& corpus) {
  const auto written = std::ranges::find(corpus.names, key_of(none_label), key_of);
  const auto place = static_cast<int32_t>(written - corpus.names.begin());
  if (written != corpus.names.end()) corpus.names.erase(written);
  for (std::vector<int32_t>& labels : corpus.labels) {
    std::erase(labels, place);
    for (int32_t& label : labels) label -= label > place ? 1 : 0;
    corpus.has_none_rows |= labels.empty();
    if (labels.empty()) labels.push_back(corpus.label_count());
  }
  if (corpus.has_none_rows) corpus.names.push_back(none_label);
}

/// Many different numbers, of which some are fractions.
bool look_like_scores(const Spellings& spellings) {
  constexpr size_t kMostNumberedLabels = 20;
  bool has_fraction = false;
  for (const auto& entry : spellings) {
    const std::optional<double> number = io::parse_number(entry.first);
    if (!number) return false;
    has_fraction |= *number != std::trunc(*number);
  }
  return has_fraction && spellings.size() > kMostNumberedLabels;
}

void check_scores(const Spellings& spellings, bool has_lists, const std::string& path) {
  constexpr double kLargestScore = 1e30;
  if (has_lists) fail(ErrorCode::BadInput, "a row of {} has several scores; give each row one number", path);
  std::set<double> scores;
  for (const auto& entry : spellings) {
    const double score = io::parse_number(entry.first).value_or(NAN);
    if (!(std::abs(score) <= kLargestScore)) {
      fail(ErrorCode::BadInput,
           "a regression predicts numbers, and {} has the label '{:.60}'; check --label-column", path,
           entry.first);
    }
    scores.insert(score);
  }
  if (scores.size() < 2)
    fail(ErrorCode::BadInput,
         "all rows of {} have one score, so there is nothing to learn; check --label-column", path);
}

void check_labels(const Corpus& corpus, const std::string& path, bool allows_lone_rows) {
  if (corpus.none_label && corpus.known_labels() == 0) {
    fail(
        ErrorCode::BadInput,
        "the only label in {} is the none label, '{:.60}'; add rows with other labels, or check --none-label",
        path, *corpus.none_label);
  }
  if (corpus.answers().size() < 2) {
    fail(ErrorCode::BadInput,
         "{} has {}; a classifier needs examples of at least two, so add some or check --label-column", path,
         corpus.names.empty() ? "no labels" : fmt::format("only one label, '{:.60}'", corpus.names[0]));
  }
  const bool rarely_repeat = !allows_lone_rows && !corpus.multi_label && corpus.names.size() > 20 &&
                             corpus.names.size() * 10 > corpus.texts.size() * 9;
  if (rarely_repeat || corpus.known_labels() > kMaxLabels) {
    fail(rarely_repeat ? ErrorCode::BadInput : ErrorCode::TooLarge,
         "{} has {} different labels in {} rows, such as '{:.40}'; labels must repeat and number at most {}, "
         "so check --label-column{}",
         path, corpus.names.size(), corpus.texts.size(), corpus.names[0], kMaxLabels,
         corpus.names.size() > kMaxLabels ? "" : ", or for one row a label give --encoder");
  }
}

}  // namespace

Rows Corpus::all_rows() const {
  Rows rows(texts.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<std::string> Corpus::answers() const {
  std::vector<std::string> all = names;
  if (none_label && !has_none_rows) all.push_back(*none_label);
  return all;
}

int64_t Corpus::bytes_of(const Rows& rows) const {
  int64_t bytes = 0;
  for (const uint32_t row : rows) bytes += std::ssize(texts[row]);
  return bytes;
}

Rows Corpus::sample_of(Rows rows, int64_t bytes) const {
  if (bytes_of(rows) <= bytes) return rows;
  Random(0).shuffle(rows);
  size_t kept = 0;
  while (bytes > 0) bytes -= std::ssize(texts[rows[kept++]]);
  rows.resize(kept);
  std::ranges::sort(rows);
  return rows;
}

std::vector<Rows> Corpus::rows_by_label(const Rows& rows) const {
  std::vector<Rows> lists(names.size() + 1);
  for (const uint32_t row : rows) {
    for (const int32_t label : labels[row]) lists[label].push_back(row);
    if (labels[row].empty()) lists.back().push_back(row);
  }
  return lists;
}

std::vector<int64_t> Corpus::label_counts(const Rows& rows) const {
  std::vector<int64_t> counts(names.size());
  for (const uint32_t row : rows) {
    for (const int32_t label : labels[row]) ++counts[label];
  }
  return counts;
}

Corpus read_corpus(const std::string& path, const io::ReadOptions& options, const CorpusOptions& wanted,
                   Reporter& reporter) {
  Corpus corpus{.none_label = wanted.none_label, .none_rate = wanted.none_rate};
  const std::vector<std::string> none_labels = corpus.answers();  // so that "None" is no missing label
  io::Reader reader(path,
                    {.pair = io::Need::IfPresent,
                     .labels = io::Need::Required,
                     .known_labels = none_labels,
                     .defines_labels = true,
                     .found_columns = &corpus.columns},
                    options, &reporter);
  Spellings spellings;
  LabelCells cells;
  for (io::Row row; reader.next(row);) {
    if (row.pair && !wanted.allows_pairs) {
      fail(ErrorCode::Unsupported,
           "{}: only a tuned --encoder reads a pair; give one, or else read both as one text, with "
           "--text-column "
           "for each",
           row.place);
    }
    corpus.texts.push_back(std::move(row.text));
    if (row.pair) {
      corpus.pairs.resize(corpus.texts.size());
      corpus.pairs.back() = std::move(*row.pair);
    }
    reporter.poll();
    cells.emplace_back();
    for (std::string& label : row.labels) {
      const auto entry = spellings.try_emplace(std::move(label)).first;
      ++entry->second;
      cells.back().push_back(&entry->first);
    }
  }
  corpus.skipped_rows = reader.skipped_rows();
  if (!corpus.pairs.empty()) corpus.pairs.resize(corpus.texts.size());
  for (const char* label : {"NA", "nan"}) {
    if (!wanted.none_label || key_of(label) != key_of(*wanted.none_label))
      drop_unlabelled(label, spellings, cells, corpus, reporter);
  }

  const bool has_lists = std::ranges::any_of(cells, [](const auto& row) { return row.size() > 1; });
  corpus.has_scores = wanted.has_scores ? *wanted.has_scores : !has_lists && look_like_scores(spellings);
  if (corpus.has_scores) check_scores(spellings, has_lists, path);
  if (corpus.has_scores && !wanted.has_scores)
    reporter.note(
        "The labels are scores, so this is a regression; if they are names, give --task "
        "text-classification.");
  const std::string separator =
      has_lists || corpus.has_scores || !options.label_separator.empty() ? "" : list_separator(spellings);
  if (!separator.empty()) {
    reporter.note(
        fmt::format("Labels are lists, so they are split as by --label-separator '{}'.", separator));
  }
  const auto meanings = number_labels(spellings, separator, corpus.names);
  for (const auto& row : cells) {
    std::vector<int32_t>& labels = corpus.labels.emplace_back();
    for (const std::string* cell : row) std::ranges::copy(meanings.at(*cell), std::back_inserter(labels));
    std::ranges::sort(labels);
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  }
  if (wanted.none_label) gather_none_rows(*wanted.none_label, corpus);
  corpus.multi_label =
      std::ranges::any_of(corpus.labels, [](const auto& labels) { return labels.size() != 1; });
  if (corpus.has_scores && corpus.multi_label)
    fail(ErrorCode::BadInput, "a row of {} has no score; give each row one number", path);
  if (!corpus.has_scores)
    check_labels(corpus, path == "-" ? "standard input" : path, wanted.allows_lone_rows);
  return corpus;
}

}  // namespace textlite::train
