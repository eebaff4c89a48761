#include <algorithm>
#include <numeric>

#include "tools/train/inverted_index.h"
#include "tools/train/search.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {
namespace {

/// The graph may take 100 kB of memory for each character.
constexpr int32_t kLongestIndexedText = 1 << 12;
constexpr int64_t kFewestBuckets = 64;

std::shared_ptr<const CharacterFeatures> index_features(CharacterTarget& target, NGramRange ngrams,
                                                        int64_t most_buckets) {
  const std::vector<int64_t> distinct = target.count_distinct(ngrams);
  const int64_t all = std::accumulate(distinct.begin(), distinct.end(), int64_t{1});
  const auto groups = io::transformed(distinct, [&](int64_t count) {
    return Group{
        static_cast<int32_t>(std::max(count * std::min(most_buckets, 16 * all) / all, kFewestBuckets))};
  });
  return std::make_shared<CharacterFeatures>(target.alphabet, ngrams, groups,
                                             std::min(target.max_length, kLongestIndexedText));
}

std::optional<Candidate> try_index(const SearchContext& context, NGramRange ngrams,
                                   InvertedIndex::Weighting weighting) {
  constexpr int64_t kSlackBytes = 2048;
  const Objective& objective = context.fit.objective;
  const auto room_beside = [&](const std::shared_ptr<const CharacterFeatures>& features) {
    const InvertedIndex empty(features, objective, {}, 0, weighting);
    return context.limits.max_bytes - kSlackBytes -
           static_cast<int64_t>(tflite_size(model_file_of(empty, context.parts)));
  };
  const int64_t room = room_beside(index_features(context.target, ngrams, 0));
  if (room < context.limits.max_bytes / 4) return std::nullopt;
  const auto features = index_features(context.target, ngrams, room / 4 / InvertedIndex::kBucketBytes);
  const int64_t postings = std::max<int64_t>(room_beside(features), 0) / InvertedIndex::kPostingBytes;

  Candidate candidate{.settings = {.ngrams = ngrams, .fit = {.width = 0}, .block = 1, .is_index = true}};
  candidate.fit = [features, postings, weighting, &objective](const Rows& rows) {
    return std::make_unique<InvertedIndex>(features, objective, rows, postings, weighting);
  };
  for (const Fold& fold : context.folds) {
    context.fit.reporter.poll();
    candidate.fit(fold.training)
        ->predict(objective.corpus().texts, fold.held_out, context.fit.threads, candidate.held_out);
  }
  candidate.calibration = objective.calibrate(candidate.held_out);
  return candidate;
}

}  // namespace

std::optional<Candidate> search_index(const SearchContext& context) {
  // Words take the least room. Their beginnings find other forms of them, and n-grams find misspelt ones.
  constexpr NGramRange kSpaced[] = {
      {kLongestWordWindow, kLongestWordWindow, true}, {5, kLongestWordWindow, true}, {3, 4}, {5, 6}};
  constexpr NGramRange kSyllabic[] = {{1, 2}, {2, 3}};
  constexpr InvertedIndex::Weighting kWeightings[] = {{0.05F, 0.2F}, {0.4F, 0.3F}, {0.6F, 1}};
  std::optional<Candidate> best;
  const auto attempt = [&](NGramRange ngrams, InvertedIndex::Weighting weighting) {
    if (best && best->held_out.rows.empty()) return;
    std::optional<Candidate> other = try_index(context, ngrams, weighting);
    if (other && (!best || other->calibration.loss < best->calibration.loss)) best = std::move(other);
  };
  for (const NGramRange ngrams :
       context.target.alphabet->is_syllabic ? std::span<const NGramRange>(kSyllabic) : kSpaced) {
    attempt(ngrams, kWeightings[0]);
  }
  for (size_t other = 1; best && other < std::size(kWeightings); ++other)
    attempt(best->settings.ngrams, kWeightings[other]);
  return best;
}

}  // namespace textlite::train
