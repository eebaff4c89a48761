#include "tools/train/corpus.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "device/base/error.h"
#include "tools/io/labels.h"
#include "tools/io/text.h"

namespace textlite::train {
namespace {

constexpr size_t kMaxLabels = 10'000;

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
    std::swap(corpus.texts[kept++], corpus.texts[row]);
  }
  reporter.warn(
      fmt::format("'{}' is taken as a missing label, in {} of the rows; if it is a label, rename it", label,
                  entry->second));
  corpus.skipped_rows += cells.size() - kept;
  cells.resize(kept);
  corpus.texts.resize(kept);
  spellings.erase(entry);
}

void check_labels(const Corpus& corpus, const std::string& path) {
  if (corpus.names.size() < 2) {
    fail(ErrorCode::BadInput,
         "{} has {}; a classifier needs examples of at least two, so add some or check --label-column", path,
         corpus.names.empty() ? "no labels" : fmt::format("only one label, '{:.60}'", corpus.names[0]));
  }
  const bool rarely_repeat =
      !corpus.multi_label && corpus.names.size() > 20 && corpus.names.size() * 10 > corpus.texts.size() * 9;
  if (rarely_repeat || corpus.names.size() > kMaxLabels) {
    fail(rarely_repeat ? ErrorCode::BadInput : ErrorCode::TooLarge,
         "{} has {} different labels in {} rows, such as '{:.40}'; labels must repeat and number at most {}, "
         "so check --label-column",
         path, corpus.names.size(), corpus.texts.size(), corpus.names[0], kMaxLabels);
  }
}

}  // namespace

Rows Corpus::all_rows() const {
  Rows rows(texts.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<int64_t> Corpus::label_counts(const Rows& rows) const {
  std::vector<int64_t> counts(names.size());
  for (const uint32_t row : rows) {
    for (const int32_t label : labels[row]) ++counts[label];
  }
  return counts;
}

Corpus read_corpus(const std::string& path, const io::ReadOptions& options, Reporter& reporter) {
  io::Reader reader(path, {.pair = io::Need::IfPresent, .labels = io::Need::Required, .defines_labels = true},
                    options, &reporter);
  Corpus corpus;
  Spellings spellings;
  LabelCells cells;
  for (io::Row row; reader.next(row);) {
    if (row.pair) {
      fail(ErrorCode::Unsupported, "{}: train takes one text a row, not a pair; join the two in one column",
           row.place);
    }
    corpus.texts.push_back(std::move(row.text));
    reporter.poll();
    cells.emplace_back();
    for (std::string& label : row.labels) {
      const auto entry = spellings.try_emplace(std::move(label)).first;
      ++entry->second;
      cells.back().push_back(&entry->first);
    }
  }
  corpus.skipped_rows = reader.skipped_rows();
  for (const char* label : {"NA", "nan"}) drop_unlabelled(label, spellings, cells, corpus, reporter);

  const bool has_lists = std::ranges::any_of(cells, [](const auto& row) { return row.size() > 1; });
  const std::string separator =
      has_lists || !options.label_separator.empty() ? "" : list_separator(spellings);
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
    corpus.multi_label |= labels.size() != 1;
  }
  check_labels(corpus, path == "-" ? "standard input" : path);
  return corpus;
}

}  // namespace textlite::train
