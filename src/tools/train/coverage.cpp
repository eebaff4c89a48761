#include "tools/train/coverage.h"

#include <algorithm>
#include <cmath>

namespace textlite::train {
namespace {

constexpr int32_t kMostFilters = 256;
/// A filter takes no more rows once this share of it is set.
constexpr float kMostLoad = 0.2F;
/// The short n-grams at a text's end, which even junk shares with every label.
constexpr float kTrivialNGrams = 3;
constexpr float kLeastCoverage = 1e-4F;

/// Code c stands for its own bits.
CodedTable table_of_bits(int32_t columns, int32_t bits_in_code) {
  CodedTable table{.width = (columns + bits_in_code - 1) / bits_in_code * bits_in_code,
                   .block = bits_in_code};
  for (int32_t code = 0; code < 1 << bits_in_code; ++code) {
    for (int32_t bit = 0; bit < bits_in_code; ++bit)
      table.codebook.push_back(static_cast<float>((code >> bit) & 1));
  }
  return table;
}

}  // namespace

Coverage::Coverage(const Corpus& corpus, const CharacterTarget& target, int64_t max_bytes)
    : corpus_(corpus),
      filters_(std::min(corpus.known_labels(), kMostFilters)),
      loads_(corpus.known_labels()) {
  constexpr int64_t kBitsForOneCharacter = 16;
  constexpr int64_t kUsualBytes = 256'000;
  constexpr int64_t kBytesForOneLabel = 128;
  constexpr int64_t kRoomForLargeCodebook = 100'000;
  bits_.table = table_of_bits(filters_, filters_ > 4 && max_bytes >= kRoomForLargeCodebook ? 8 : 4);
  const int64_t bytes =
      std::min(std::max(kUsualBytes, kBytesForOneLabel * corpus.known_labels()), max_bytes / 4);
  const int64_t wanted =
      std::max<int64_t>(kBitsForOneCharacter * corpus.bytes_of(corpus.all_rows()) / filters_, 4096);
  const auto buckets =
      static_cast<int32_t>(std::clamp<int64_t>(bytes / bits_.table.codes_per_row(), 64, wanted));
  const int32_t length = target.alphabet->is_syllabic ? 2 : 4;
  features_ = std::make_shared<CharacterFeatures>(target.alphabet, NGramRange{length, length},
                                                  std::vector<Group>{{buckets}}, target.max_length);
  learn({});
}

void Coverage::learn(Rows rows) {
  CodedTable& table = bits_.table;
  const Group& group = features_->groups()[0];
  table.codes.assign(size_t{1} * group.rows() * table.codes_per_row(), 0);
  std::vector<int32_t> set_bits(filters_);
  const auto most_bits = static_cast<int32_t>(kMostLoad * static_cast<float>(group.buckets));
  Encoded encoded;
  std::vector<int32_t> ids;
  Random(0).shuffle(rows);
  for (const uint32_t row : rows) {
    for (const int32_t label : corpus_.labels[row]) {
      const int32_t filter = label % filters_;
      if (label == corpus_.known_labels() || set_bits[filter] >= most_bits) continue;
      features_->encode(corpus_.texts[row], encoded);
      const auto bit = static_cast<uint8_t>(1 << (filter % table.block));
      for (const int32_t id : features_->ids_of(encoded, 0, ids)) {
        uint8_t& code = table.codes[size_t{1} * id * table.codes_per_row() + filter / table.block];
        if (id == 0 || (code & bit) != 0 || set_bits[filter] >= most_bits) continue;
        code |= bit;
        ++set_bits[filter];
      }
    }
  }
  for (size_t label = 0; label < loads_.size(); ++label)
    loads_[label] = static_cast<float>(set_bits[label % filters_]) / static_cast<float>(group.buckets);
}

void Coverage::measure(const Answers& answers, size_t count, HeldOut& held_out) const {
  const ngrams::CodebookTable view = bits_.table.view();
  Encoded encoded;
  std::vector<int32_t> ids;
  std::vector<float> seen(bits_.table.width);
  std::vector<float> shares(loads_.size());
  for (; count > 0; --count) {
    const size_t index = held_out.closeness.size();
    features_->encode(corpus_.texts[held_out.rows[index]], encoded);
    view.sum_of_rows(features_->ids_of(encoded, 0, ids), seen.data());
    answers.write_shares(&held_out.logits[index * corpus_.names.size()], shares.data());
    double coverage = 0;
    for (size_t label = 0; label < shares.size(); ++label) {
      const float covered = (seen[label % filters_] - kTrivialNGrams) / static_cast<float>(ids.size());
      coverage += shares[label] * (covered - loads_[label]);
    }
    held_out.closeness.push_back(std::log(std::max(static_cast<float>(coverage), kLeastCoverage)));
  }
}

TensorId Coverage::add_to(GraphBuilder& graph, TensorId ids, TensorId shares) const {
  const TensorId present =
      graph.cast(graph.apply(OpCode::Minimum, {ids, graph.integers({1})}), DType::Float32);
  const TensorId count =
      graph.apply(OpCode::Maximum, {graph.reduce(OpCode::Sum, present, 0, true), graph.scalar(1)});
  // The features divide by the root of the count.
  const TensorId seen = graph.mul(features_->add_to(graph, ids, {bits_}), graph.apply(OpCode::Sqrt, {count}));
  const auto labels = static_cast<int32_t>(loads_.size());
  std::vector<int32_t> filters(labels);
  for (int32_t label = 0; label < labels; ++label) filters[label] = label % filters_;
  const TensorId by_label = labels == filters_
                                ? graph.slice(seen, 1, 0, labels)
                                : graph.apply(OpCode::Gather, {seen, graph.integers(filters)}, {.axis = 1});
  const TensorId covered =
      graph.apply(OpCode::Div, {graph.sub(by_label, graph.scalar(kTrivialNGrams)), count});
  const TensorId beyond_chance = graph.sub(covered, graph.floats("loads", {labels}, loads_));
  const TensorId coverage = graph.reduce(OpCode::Sum, graph.mul(beyond_chance, shares), 1, true);
  return graph.apply(OpCode::Log, {graph.apply(OpCode::Maximum, {coverage, graph.scalar(kLeastCoverage)})});
}

}  // namespace textlite::train
