#include "tools/train/validation.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <unordered_map>

#include "device/base/error.h"
#include "device/tasks/session.h"
#include "tools/train/random.h"

namespace textlite::train {
namespace {

constexpr size_t kMaxFolds = 5;
constexpr size_t kEnoughHeldOut = 1000;
constexpr size_t kPlentyHeldOut = 10'000;
/// With many labels, fewer rows are plenty.
constexpr size_t kPlentyScores = 4'000'000;
/// No further fold is made once they train on this much together.
constexpr int64_t kEnoughFoldBytes = 3'000'000;

size_t find_part(std::string_view whole, std::string_view part, size_t from) {
#ifdef _WIN32
  return whole.find(part, from);
#else  // which takes linear time at worst
  const void* found = memmem(whole.data() + from, whole.size() - from, part.data(), part.size());
  return found != nullptr ? static_cast<const char*>(found) - whole.data() : std::string_view::npos;
#endif
}

bool contains_words(std::string_view whole, std::string_view part) {
  for (size_t at = 0; (at = find_part(whole, part, at)) != std::string_view::npos; ++at) {
    const size_t end = at + part.size();
    if ((at == 0 || whole[at - 1] == ' ') && (end == whole.size() || whole[end] == ' ')) return true;
  }
  return false;
}

/// For each row, the longest one that holds its text, or else itself.
Rows find_wholes(const std::vector<std::string>& texts, Rows by_length, Reporter& reporter) {
  // These bound the search for one text. Every other would be looked for all through a giant one.
  constexpr size_t kMaxCandidates = 256;
  constexpr size_t kLongestWhole = 16'384;
  std::ranges::stable_sort(by_length, std::greater(), [&](uint32_t row) { return texts[row].size(); });
  std::unordered_map<std::string_view, uint32_t> first_with_text;
  std::unordered_map<std::string_view, Rows> wholes_with_word;
  Rows wholes(texts.size());
  std::vector<Rows*> lists;
  for (const uint32_t row : by_length) {
    reporter.poll();
    const auto [first, is_new] = first_with_text.try_emplace(texts[row], row);
    wholes[row] = is_new ? row : wholes[first->second];
    if (!is_new || texts[row].size() > kLongestWhole) continue;
    lists.clear();
    for (std::string_view rest = texts[row]; !rest.empty();) {
      if (const auto word = io::take_part(rest, ' '); !word.empty()) lists.push_back(&wholes_with_word[word]);
    }
    if (lists.empty()) continue;
    const Rows& candidates = **std::ranges::min_element(lists, {}, &Rows::size);
    const auto whole = std::ranges::find_if(
        candidates, [&](uint32_t other) { return contains_words(texts[other], texts[row]); });
    if (whole != candidates.end()) {
      wholes[row] = *whole;
      continue;
    }
    for (Rows* list : lists) {
      if (list->size() < kMaxCandidates && (list->empty() || list->back() != row)) list->push_back(row);
    }
  }
  return wholes;
}

std::vector<int32_t> without(const std::vector<int32_t>& labels, const std::vector<int32_t>& others) {
  std::vector<int32_t> rest;
  std::ranges::set_difference(labels, others, std::back_inserter(rest));
  return rest;
}

/// `plenty` says how many of so many different texts a fold need hold out.
std::vector<Fold> deal_folds(const Corpus& corpus, uint64_t seed, FunctionRef<size_t(size_t)> plenty,
                             size_t enough_held_out, Reporter& reporter) {
  Rows distinct = corpus.all_rows();
  distinct.resize(corpus.given_rows());
  Rows wholes = find_wholes(corpus.texts, distinct, reporter);
  for (size_t i = 0; i < corpus.mixed_from.size(); ++i)
    wholes[corpus.given_rows() + i] = wholes[corpus.mixed_from[i]];
  std::erase_if(distinct, [&](uint32_t row) { return wholes[row] != row || !corpus.may_hold_out(row); });
  // A label's only text always trains: holding it out would measure nothing.
  const std::vector<int64_t> counts = corpus.label_counts(distinct);
  const auto first_label = [&](uint32_t row) {
    return corpus.labels[row].empty() ? -1 : corpus.labels[row][0];
  };
  std::erase_if(distinct,
                [&](uint32_t row) { return first_label(row) >= 0 && counts[first_label(row)] < 2; });
  Random(seed).shuffle(distinct);
  std::ranges::stable_sort(distinct, {}, first_label);

  // The rows are dealt out like cards, label by label, and each fold holds out one pile.
  const size_t piles = std::max(kMaxFolds, distinct.size() / plenty(distinct.size()));
  std::vector<size_t> pile_of(corpus.texts.size(), piles);
  for (size_t i = 0; i < distinct.size(); ++i) pile_of[distinct[i]] = i % piles;

  std::vector<Fold> folds;
  size_t held_out = 0;
  int64_t bytes = 0;
  do {
    Fold fold;
    for (uint32_t row = 0; row < corpus.texts.size(); ++row) {
      if (pile_of[wholes[row]] != folds.size()) fold.training.push_back(row);
      if (pile_of[row] == folds.size()) fold.held_out.push_back(row);
    }
    Random(seed).shuffle(fold.held_out);  // for narrowed_folds
    held_out += fold.held_out.size();
    bytes += corpus.bytes_of(fold.training);
    folds.push_back(std::move(fold));
  } while (held_out < std::min(enough_held_out, distinct.size()) && bytes < kEnoughFoldBytes);
  return folds;
}

}  // namespace

std::vector<Fold> make_folds(const Corpus& corpus, uint64_t seed, Reporter& reporter) {
  const size_t plenty = std::clamp(kPlentyScores / corpus.names.size(), kEnoughHeldOut, kPlentyHeldOut);
  return deal_folds(
      corpus, seed, [&](size_t) { return plenty; }, kEnoughHeldOut, reporter);
}

Fold make_tuning_fold(const Corpus& corpus, uint64_t seed, Reporter& reporter) {
  const auto plenty = [](size_t texts) { return std::clamp<size_t>(texts / 20, 200, kEnoughHeldOut); };
  return deal_folds(corpus, seed, plenty, 0, reporter)[0];
}

std::vector<Fold> narrowed_folds(const std::vector<Fold>& folds) {
  constexpr int64_t kParts = 5;
  std::vector<Fold> parts;
  for (const auto& [training, held_out] : folds) {
    for (int64_t part = 0; part < kParts; ++part) {
      const auto first = held_out.begin() + std::ssize(held_out) * part / kParts;
      const auto end = held_out.begin() + std::ssize(held_out) * (part + 1) / kParts;
      if (first == end) continue;
      Rows& rest = parts.emplace_back(Fold{training, {first, end}}).training;
      rest.insert(rest.end(), held_out.begin(), first);
      rest.insert(rest.end(), end, held_out.end());
    }
  }
  return parts;
}

std::vector<int32_t> chosen_labels(std::span<const float> scores, bool multi_label) {
  if (!multi_label) return {static_cast<int32_t>(std::ranges::max_element(scores) - scores.begin())};
  std::vector<int32_t> chosen;
  for (int32_t label = 0; label < scores.size(); ++label) {
    if (scores[label] >= kMultiLabelThreshold) chosen.push_back(label);
  }
  return chosen;
}

Report make_report(const Corpus& corpus, const ScoredRows& scored) {
  const Rows& rows = scored.rows;
  const std::span scores = scored.scores;
  const std::vector<std::string> names = corpus.answers();
  const size_t labels = names.size();
  Report report{{.rows = std::ssize(rows), .metric = corpus.multi_label ? "f1" : "accuracy"}};
  std::vector<evaluate::LabelScore> tallies(labels);
  std::map<std::pair<int32_t, int32_t>, int64_t> confusions;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<int32_t>& expected = corpus.labels[rows[i]];
    const std::vector<int32_t> chosen = chosen_labels(scores.subspan(i * labels, labels), corpus.multi_label);
    const std::vector<int32_t> missed = without(expected, chosen);
    for (const int32_t label : expected) ++tallies[label].expected;
    for (const int32_t label : chosen) ++tallies[label].predicted;
    for (const int32_t label : without(expected, missed)) ++tallies[label].correct;
    for (const int32_t wrong : without(chosen, expected)) {
      for (const int32_t label : missed) ++confusions[{label, wrong}];
    }
    if (!corpus.none_label || corpus.is_none(rows[i])) continue;
    ++report.known_rows;
    report.rejected_rows += std::ranges::count(chosen, corpus.known_labels());
  }

  for (size_t label = 0; label < labels; ++label) {
    tallies[label].label = names[label];
    if (tallies[label].expected > 0) report.labels.push_back(tallies[label]);
  }
  report.value = evaluate::pooled_f1(std::move(tallies)).value;  // with one label a row, this is the accuracy
  for (const auto& [pair, count] : confusions)
    report.confusions.push_back({names[pair.first], names[pair.second], count});
  std::ranges::stable_sort(report.labels, {}, &evaluate::LabelScore::f1);
  std::ranges::stable_sort(report.confusions, std::greater(), &Confusion::rows);
  return report;
}

Rows rows_to_check(const Corpus& corpus) {
  constexpr size_t kRowsChecked = 32;
  Rows rows;
  for (size_t row = 0; row < corpus.texts.size(); row += corpus.texts.size() / kRowsChecked + 1)
    rows.push_back(row);
  return rows;
}

void check_trained_file(const Bytes& file, const Corpus& corpus, const ScoredRows& expected) {
  // The score of none is steep near its threshold.
  const float tolerance = corpus.none_label ? 1e-2F : 1e-3F;
  const size_t labels = corpus.answers().size();
  Session session(Model::from_bytes(file));
  for (size_t i = 0; i < expected.rows.size(); ++i) {
    const std::vector<float> got = session.predict({.text = corpus.texts[expected.rows[i]]}).scores;
    for (size_t label = 0; label < labels; ++label) {
      const float wanted = expected.scores[i * labels + label];
      if (std::abs(got.at(label) - wanted) <= tolerance) continue;
      fail(ErrorCode::CheckFailed,
           "the file scores '{:.40}' {} where training gave {}, so nothing was written; please report this",
           corpus.texts[expected.rows[i]], got[label], wanted);
    }
  }
}

}  // namespace textlite::train
