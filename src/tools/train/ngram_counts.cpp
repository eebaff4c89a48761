#include "tools/train/ngram_counts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace textlite::train {
namespace {

constexpr int16_t kSharedRow = 1;

struct BucketTally {
  float count = 0;
  /// The sum over the labels of (count under the label)² / (the label's share of all text).
  float weighted_squares = 0;
  int32_t label = -1;
  float count_under_label = 0;

  float rate() const {
    constexpr float kDoubt = 8;  // a handful of uses is weak evidence
    if (count == 0) return 0;
    const float unevenness =
        std::max(weighted_squares - count * count, 0.0F) / ((count + kDoubt) * (count + kDoubt));
    return std::pow(unevenness + 0.01F, 0.6F) * std::pow(count, -0.35F);
  }
};

/// The rows under each label, and last those that have none.
std::vector<Rows> rows_by_label(const Corpus& corpus, const Rows& rows) {
  std::vector<Rows> lists(corpus.names.size() + 1);
  for (const uint32_t row : rows) {
    for (const int32_t label : corpus.labels[row]) lists[label].push_back(row);
    if (corpus.labels[row].empty()) lists.back().push_back(row);
  }
  return lists;
}

std::vector<BucketTally> tally_buckets(const Features& features, int32_t group, const Corpus& corpus,
                                       const std::vector<Rows>& lists, double& mean_count) {
  std::vector<double> bytes;
  bytes.reserve(lists.size());
  for (const Rows& list : lists) {
    bytes.push_back(std::accumulate(list.begin(), list.end(), 0.0, [&](double sum, uint32_t row) {
      return sum + corpus.texts[row].size() + 2;
    }));
  }
  const double all_bytes = std::accumulate(bytes.begin(), bytes.end(), 0.0);
  std::vector<BucketTally> tallies(features.groups()[group].buckets + 1);
  Encoded encoded;
  std::vector<int32_t> ids;
  double texts = 0;
  for (int32_t label = 0; label < lists.size(); ++label) {
    for (const uint32_t row : lists[label]) {
      const auto inverse_share = static_cast<float>(all_bytes / bytes[label]);
      features.encode(corpus.texts[row], encoded);
      ids.resize(encoded.count);
      features.write_ids(encoded, group, ids.data());
      mean_count += (encoded.count - mean_count) / ++texts;
      for (const int32_t id : ids) {
        BucketTally& tally = tallies[id];
        const float before = tally.count_under_label * static_cast<float>(tally.label == label);
        tally = {tally.count + 1, tally.weighted_squares + (2 * before + 1) * inverse_share, label,
                 before + 1};
      }
    }
  }
  tallies[0] = {};
  return tallies;
}

TableCounts pruned(const TableCounts& whole, const Group& group) {
  std::vector<int32_t> ids(group.buckets);
  std::iota(ids.begin(), ids.end(), 1);
  std::ranges::stable_sort(ids, std::greater(), [&](int32_t id) { return whole.uses[id] * whole.rates[id]; });
  // The shared row stays zero: what was pruned counts for nothing.
  TableCounts counts{
      .index = std::vector<int16_t>(group.buckets + 1, kSharedRow), .uses = {0, 0}, .rates = {0, 0}};
  counts.index[0] = 0;
  for (const int32_t id : std::span(ids).first(group.kept)) {
    counts.index[id] = static_cast<int16_t>(counts.uses.size());
    counts.uses.push_back(whole.uses[id]);
    counts.rates.push_back(whole.rates[id]);
  }
  return counts;
}

}  // namespace

NGramCounts count_ngrams(std::shared_ptr<const Features> features, const Corpus& corpus, const Rows& rows,
                         ThreadPool& threads) {
  const std::vector<Rows> lists = rows_by_label(corpus, rows);
  NGramCounts counts{.features = std::move(features)};
  counts.groups.resize(counts.features->groups().size());
  threads.for_each(std::ssize(counts.groups), [&](int64_t group, int) {
    TableCounts& own = counts.groups[group];
    double mean_count = 0;
    for (const BucketTally& tally :
         tally_buckets(*counts.features, static_cast<int32_t>(group), corpus, lists, mean_count)) {
      own.uses.push_back(tally.count);
      own.rates.push_back(tally.rate());
    }
    if (counts.features->groups()[group].kept > 0) own = pruned(own, counts.features->groups()[group]);
    if (group == 0) counts.mean_count = static_cast<float>(mean_count);
  });

  double reads = 0;
  double learning = 0;
  for (const TableCounts& group : counts.groups) {
    reads = std::accumulate(group.uses.begin(), group.uses.end(), reads);
    learning = std::inner_product(group.uses.begin(), group.uses.end(), group.rates.begin(), learning);
  }
  for (TableCounts& group : counts.groups) {
    for (float& rate : group.rates) rate *= static_cast<float>(reads / learning);
  }
  return counts;
}

}  // namespace textlite::train
