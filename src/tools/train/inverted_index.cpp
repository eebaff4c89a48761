#include "tools/train/inverted_index.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace textlite::train {
namespace {

/// More text than this, shared among the labels, adds little to their centroids.
constexpr int64_t kMostIndexedBytes = 16 << 20;
/// A word of one character is mostly punctuation, which repeats what the word beside it says.
constexpr float kWeightOfMark = 0.3F;

struct Posting {
  int32_t bucket = 0;
  int16_t label = 0;
  /// The label's rows that have the n-gram.
  uint16_t rows = 0;
  float weight = 0;

  /// A text with this label has the n-gram about as often as its rows do.
  float worth() const { return weight * static_cast<float>(rows); }
};

/// Label by label. The weights are only those of each sort of n-gram.
std::vector<Posting> count_postings(const CharacterFeatures& features,
                                    const std::vector<int32_t>& first_buckets, const Corpus& corpus,
                                    const Rows& rows) {
  struct Latest {
    uint32_t row = UINT32_MAX;
    uint32_t posting = 0;
  };
  std::vector<Latest> latest(first_buckets.back());
  std::vector<Posting> postings;
  Encoded encoded;
  std::vector<int32_t> ids;
  const std::vector<Rows> lists = corpus.rows_by_label(rows);
  for (int32_t label = 0; label < corpus.label_count(); ++label) {
    const size_t first = postings.size();
    for (const uint32_t row : corpus.sample_of(lists[label], kMostIndexedBytes / corpus.label_count())) {
      features.encode(corpus.texts[row], encoded);
      for (int32_t group = 0; group < std::ssize(features.groups()); ++group) {
        features.ids_of(encoded, group, ids);
        const uint16_t* const codes = &encoded.codes[encoded.columns[features.groups()[group].column].first];
        for (size_t i = 0; i < ids.size(); ++i) {
          const int32_t id = ids[i];
          if (id == 0) continue;
          Latest& seen = latest[first_buckets[group] + id];
          if (seen.row == UINT32_MAX || seen.posting < first) {
            seen = {row, static_cast<uint32_t>(postings.size())};
            const bool is_mark = features.ngrams().of_words && codes[i + 2] == codes[i];
            postings.push_back(
                {first_buckets[group] + id, static_cast<int16_t>(label), 1, is_mark ? kWeightOfMark : 1});
          } else if (seen.row != row) {
            seen.row = row;
            ++postings[seen.posting].rows;
          }
        }
      }
    }
  }
  return postings;
}

void weigh_postings(std::vector<Posting>& postings, int32_t buckets, const Corpus& corpus, const Rows& rows,
                    InvertedIndex::Weighting weighting) {
  const int32_t labels = corpus.label_count();
  std::vector<float> rarities(buckets);
  for (const Posting& posting : postings) ++rarities[posting.bucket];
  for (float& rarity : rarities) rarity = std::log(static_cast<float>(labels + 1) / (rarity + 0.5F));
  std::vector<float> factors(labels);
  for (Posting& posting : postings) {
    const float uses =
        posting.rows > 1 ? std::pow(static_cast<float>(posting.rows), weighting.rows_power) : 1;
    posting.weight *= rarities[posting.bucket] * uses;
    factors[posting.label] += posting.weight * uses;
  }
  // A label must not gain by being short of just the row that is held out.
  const std::vector<int64_t> all_rows = corpus.label_counts(corpus.all_rows());
  const std::vector<int64_t> own_rows = corpus.label_counts(rows);
  for (int32_t label = 0; label < labels; ++label)
    factors[label] *=
        static_cast<float>(all_rows[label]) / static_cast<float>(std::max<int64_t>(own_rows[label], 1));
  const auto mean = static_cast<float>(std::accumulate(factors.begin(), factors.end(), 0.0) / labels);
  for (float& squares : factors)
    squares = squares > 0 ? std::pow(mean / squares, weighting.length_power / 2) : 0;
  for (Posting& posting : postings) posting.weight *= factors[posting.label];
}

/// Before calibration, a text of the usual length gets about the logits of naive Bayes over its words.
float usual_scale(const CharacterFeatures& features, const Corpus& corpus, const Rows& rows) {
  constexpr float kNGramsInWord = 4;
  const auto length = static_cast<float>(corpus.bytes_of(rows)) / static_cast<float>(rows.size() + 1);
  return std::sqrt(length + 1) / static_cast<float>(features.groups().size()) /
         (features.ngrams().of_words ? 1 : kNGramsInWord);
}

/// Sorts by bucket, and keeps the worthiest of each bucket and of all.
void prune_postings(std::vector<Posting>& postings, int32_t buckets, size_t longest_list, size_t most) {
  std::vector<size_t> ends(buckets + 1);
  for (const Posting& posting : postings) ++ends[posting.bucket + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Posting> sorted(postings.size());
  for (const Posting& posting : postings) sorted[ends[posting.bucket]++] = posting;
  postings.clear();
  for (size_t bucket = 0, first = 0; bucket + 1 < ends.size(); first = ends[bucket++]) {
    std::span list = std::span(sorted).subspan(first, ends[bucket] - first);
    float dropped = 0;
    if (list.size() > longest_list) {
      std::ranges::stable_sort(list, std::greater(), &Posting::weight);
      dropped = list[longest_list].weight;
    }
    // The labels that stay keep only their lead over those that go.
    for (Posting& posting : list) {
      posting.weight -= dropped;
      if (posting.weight > 0) postings.push_back(posting);
    }
  }
  if (postings.size() <= most) return;
  std::vector<float> worths = io::transformed(postings, &Posting::worth);
  std::ranges::nth_element(worths, worths.begin() + static_cast<ptrdiff_t>(most), std::greater());
  std::erase_if(postings,
                [least = worths[most]](const Posting& posting) { return posting.worth() <= least; });
}

/// The numbers of all these ranges, one after another, and then a 0. No operator gives that, so each range
/// scatters a jump to where it begins, and one back to where it ends, and the steps are summed up.
TensorId add_ranges(GraphBuilder& graph, TensorId starts, TensorId ends) {
  const TensorId zero = graph.integers({0});
  const TensorId one = graph.integers({1});
  const TensorId counts = graph.sub(ends, starts);
  const TensorId afters = graph.apply(OpCode::Cumsum, {counts, graph.integer(0)});
  const TensorId total = graph.reduce(OpCode::Sum, counts, 0, true);
  const TensorId jumps = graph.mul(graph.sub(ends, afters), graph.apply(OpCode::Minimum, {counts, one}));
  const TensorId places =
      graph.reshape(graph.concatenate({graph.sub(afters, counts), afters, total}, 0), {-1, 1});
  const TensorId sizes = graph.concatenate({jumps, graph.sub(zero, jumps), graph.sub(zero, total)}, 0);
  const TensorId marks =
      graph.apply_opaque({.code = OpCode::ScatterNd, .inputs = {places, sizes, graph.add(total, one)}},
                         {{fmt::format("jumps_{}", places), DType::Int32, {1}, Shape{-1}}})[0];
  return graph.sub(graph.apply(OpCode::Cumsum, {graph.add(marks, one), graph.integer(0)}), one);
}

}  // namespace

InvertedIndex::InvertedIndex(const std::shared_ptr<const CharacterFeatures>& features,
                             const Objective& objective, const Rows& rows, int64_t most_postings,
                             Weighting weighting)
    : NGramModel(features), characters_(*features), first_buckets_{0}, bias_(objective.starting_bias()) {
  for (const Group& group : features->groups())
    first_buckets_.push_back(first_buckets_.back() + group.rows());
  const int32_t buckets = first_buckets_.back();
  std::vector<Posting> postings = count_postings(*features, first_buckets_, objective.corpus(), rows);
  weigh_postings(postings, buckets, objective.corpus(), rows, weighting);
  // Longer lists would take most of the time, and say least.
  prune_postings(postings, buckets, outputs() / 4, most_postings);

  float heaviest = 1e-6F;
  for (const Posting& posting : postings) heaviest = std::max(heaviest, posting.weight);
  scale_ = usual_scale(*features, objective.corpus(), rows) * heaviest / UINT8_MAX;
  starts_.assign(buckets + 1, 0);
  starts_[0] = 1;
  for (const Posting& posting : postings) {
    labels_.push_back(posting.label);
    weights_.push_back(static_cast<uint8_t>(std::lround(posting.weight / heaviest * UINT8_MAX)));
    ++starts_[posting.bucket + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

void InvertedIndex::write_logits(const std::vector<std::string>& texts, std::span<const uint32_t> rows,
                                 float* logits) const {
  Encoded encoded;
  std::vector<int32_t> ids;
  for (const uint32_t row : rows) {
    features->encode(texts[row], encoded);
    std::ranges::copy(bias_, logits);
    for (int32_t group = 0; group < std::ssize(features->groups()); ++group) {
      features->ids_of(encoded, group, ids);
      const float scale = scale_ / std::sqrt(static_cast<float>(std::max<size_t>(ids.size(), 1)));
      for (const int32_t id : ids) {
        const int32_t bucket = first_buckets_[group] + id;
        for (int32_t i = starts_[bucket]; i < starts_[bucket + 1]; ++i)
          logits[labels_[i]] += scale * static_cast<float>(weights_[i]);
      }
    }
    logits += outputs();
  }
}

TensorId InvertedIndex::add_logits(GraphBuilder& graph, TensorId ids) const {
  const auto list_of = [&](const char* name, DType type, const auto& values) {
    return graph.values(name, type, {static_cast<int32_t>(values.size())}, Bytes::own(values));
  };
  const TensorId starts = list_of("starts", DType::Int32, starts_);
  const TensorId labels = list_of("labels", DType::Int16, labels_);
  const TensorId weights = list_of("weights", DType::UInt8, weights_);

  TensorId logits = graph.floats("bias", {1, outputs()}, bias_);
  size_t group = 0;
  for (const CharacterFeatures::HashedColumn& column : characters_.add_hashing(graph, ids)) {
    const TensorId buckets = graph.reshape(column.buckets, {-1});
    const auto start_of = [&](int32_t offset) {
      return graph.apply(OpCode::Gather, {starts, graph.add(buckets, graph.integers({offset}))});
    };
    const TensorId postings =
        add_ranges(graph, start_of(first_buckets_[group]), start_of(first_buckets_[group] + 1));
    const TensorId targets =
        graph.reshape(graph.cast(graph.apply(OpCode::Gather, {labels, postings}), DType::Int32), {-1, 1});
    const TensorId votes = graph.cast(graph.apply(OpCode::Gather, {weights, postings}), DType::Float32);
    const TensorId sums =
        graph.apply(OpCode::ScatterNd, {targets, votes, graph.integers({outputs()})}, {}, DType::Float32);
    logits = graph.add(logits, graph.mul(sums, graph.mul(column.scale, graph.scalar(scale_))));
    group += characters_.lengths();
  }
  return logits;
}

void InvertedIndex::rescale(const TemperatureScaling& calibration) {
  scale_ *= calibration.scale;
  calibration.apply(bias_);
}

}  // namespace textlite::train
