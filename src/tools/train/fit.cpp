#include "tools/train/fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <new>
#include <numeric>
#include <utility>

#include "device/base/os.h"
#include "device/base/short_vector.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/kernel_table.h"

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
    return std::pow(unevenness + 0.01F, 0.6F) * std::pow(count, -0.5F);
  }
};

std::vector<BucketTally> tally_buckets(const Features& features, int32_t group, const Corpus& corpus,
                                       const std::vector<Rows>& lists, double& mean_count) {
  const std::vector<double> bytes = io::transformed(lists, [&](const Rows& list) {
    return std::accumulate(list.begin(), list.end(), 0.0,
                           [&](double sum, uint32_t row) { return sum + corpus.texts[row].size() + 2; });
  });
  const double all_bytes = std::accumulate(bytes.begin(), bytes.end(), 0.0);
  std::vector<BucketTally> tallies(features.groups()[group].buckets + 1);
  Encoded encoded;
  std::vector<int32_t> ids;
  double texts = 0;
  for (int32_t label = 0; label < lists.size(); ++label) {
    for (const uint32_t row : lists[label]) {
      const auto inverse_share = static_cast<float>(all_bytes / bytes[label]);
      features.encode(corpus.texts[row], encoded);
      features.ids_of(encoded, group, ids);
      mean_count += (static_cast<double>(ids.size()) - mean_count) / ++texts;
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

constexpr float kHeadRate = 0.003F;

/// Zeros, on large pages: a table is read at random.
std::shared_ptr<float> allocate_table(size_t count) {
  const std::shared_ptr<uint8_t> memory = allocate_large_pages(count * sizeof(float));
  if (!memory) throw std::bad_alloc();
  std::shared_ptr<float> table(memory, reinterpret_cast<float*>(memory.get()));
  std::fill_n(table.get(), count, 0.0F);  // read first, a page would fault twice
  return table;
}

struct Batch {
  Rows rows;
  std::vector<Encoded> texts;
};

/// One group's table and its part of the head. The model's logits are the sum of its trainers'.
class alignas(64) TableTrainer {
 public:
  TableTrainer(const NGramCounts& counts, int32_t group, const FitSettings& settings, std::vector<float> bias,
               uint64_t seed)
      : counts_(counts),
        group_(group),
        settings_(settings),
        random_(seed),
        table_(allocate_table(counts.groups[group].uses.size() * settings.width)),
        head_(settings.width, std::move(bias), 1, random_) {}

  const std::shared_ptr<float>& table() const { return table_; }
  const LinearLayer& head() const { return head_.layer(); }
  const std::vector<float>& logits() const { return logits_; }
  float mean_count() const { return counts_.groups[group_].mean_count; }

  void forward(const Batch& batch) {
    const size_t count = batch.rows.size();
    sampled_.resize(count);
    inputs_.resize(count * settings_.width);
    logits_.resize(count * head().outputs);
    for (size_t i = 0; i < count; ++i) sample_rows(batch.texts[i], sampled_[i]);
    for (size_t i = 0; i < count; ++i) {
      const std::span input(&inputs_[i * settings_.width], settings_.width);
      kernels_.sum_rows(rows_of(sampled_[i]), input.data());
      for (float& value : input) value *= sampled_[i].scale;
    }
    head().apply(inputs_.data(), std::ssize(sampled_), logits_.data());
  }

  /// Learns from the gradients of the last `forward`. `pace` scales every rate.
  void backward(const std::vector<float>& gradients, float pace) {
    input_gradients_.resize(inputs_.size());
    head_.learn(inputs_.data(), gradients.data(), std::ssize(sampled_), pace * kHeadRate,
                input_gradients_.data());
    const float rate = pace * settings_.rate * mean_count() * (1 - settings_.dropout) /
                       static_cast<float>(counts_.groups.size());
    for (size_t i = 0; i < sampled_.size(); ++i) {
      const std::span step(&input_gradients_[i * settings_.width], settings_.width);
      for (float& value : step) value *= -rate * sampled_[i].scale;
      kernels_.add_to_rows(rows_of(sampled_[i]), counts_.groups[group_].rates.data(), step.data());
    }
  }

 private:
  /// The table rows that stand for one text this time.
  struct SampledRows {
    std::vector<int32_t> rows;
    int32_t count = 0;
    float scale = 0;
  };

  kernels::ChosenRows rows_of(const SampledRows& sampled) const {
    return {table_.get(), settings_.width, sampled.rows.data(), sampled.count};
  }

  void sample_rows(const Encoded& text, SampledRows& sampled) {
    const int32_t count = counts_.features->count(text, group_);
    if (sampled.rows.size() < count) sampled.rows.resize(count);
    int32_t* rows = sampled.rows.data();
    counts_.features->write_ids(text, group_, rows);
    sampled.count = settings_.dropout > 0 ? drop_some(rows, count) : count;
    if (const std::vector<int16_t>& index = counts_.groups[group_].index; !index.empty()) {
      for (int32_t i = 0; i < sampled.count; ++i) rows[i] = index[rows[i]];
    }
    // Between a sum and a mean, so that a longer text is surer of its label, but not in proportion.
    sampled.scale =
        std::sqrt(static_cast<float>(count) / mean_count()) / static_cast<float>(std::max(sampled.count, 1));
  }

  int32_t drop_some(int32_t* ids, int32_t count) {
    const auto threshold = static_cast<uint8_t>(settings_.dropout * 256);
    int32_t kept = 0;
    uint64_t dice = 0;
    for (int32_t i = 0; i < count; ++i, dice >>= 8) {
      if (i % 8 == 0) dice = random_.next();
      ids[kept] = ids[i];
      kept += static_cast<uint8_t>(dice) >= threshold;
    }
    return kept;
  }

  const kernels::LearningKernels& kernels_ = kernels::active_kernels().learning;
  const NGramCounts& counts_;
  int32_t group_;
  FitSettings settings_;
  Random random_;
  std::shared_ptr<float> table_;
  TrainableLayer head_;
  std::vector<SampledRows> sampled_;
  std::vector<float> inputs_;
  std::vector<float> input_gradients_;
  std::vector<float> logits_;
};

/// The trainers' heads side by side, with the constant part of their inputs' scale.
LinearLayer joined_head(const std::vector<TableTrainer>& trainers) {
  const LinearLayer& first = trainers[0].head();
  LinearLayer head{.inputs = first.inputs * static_cast<int32_t>(trainers.size()),
                   .outputs = first.outputs,
                   .bias = std::vector<float>(first.outputs)};
  for (int32_t label = 0; label < head.outputs; ++label) {
    for (const TableTrainer& trainer : trainers) {
      head.bias[label] += trainer.head().bias[label];
      const float scale = 1 / std::sqrt(trainer.mean_count());
      for (int32_t i = 0; i < first.inputs; ++i)
        head.weights.push_back(scale * trainer.head().weights[label * first.inputs + i]);
    }
  }
  return head;
}

/// The size of a table's values, as its sort of codebook must cover them.
float spread_of(std::span<const float> values, std::span<const float> uses, int32_t block) {
  constexpr float kLeastSpread = 1e-6F;
  if (block == 1) {
    float low = 0;
    float high = kLeastSpread;
    kernels::elementwise().widen_range(values.data(), values.size(), low, high);
    return std::max(-low, high);
  }
  const size_t width = values.size() / uses.size();
  double squares = 0;
  double weights = kLeastSpread;
  for (size_t row = 0; row < uses.size(); ++row) {
    const float weight = std::sqrt(uses[row]);
    for (const float value : values.subspan(row * width, width)) squares += weight * value * value;
    weights += weight;
  }
  return std::max(static_cast<float>(std::sqrt(squares / weights)), kLeastSpread);
}

/// Brings the tables to one spread, which the head makes up for, and codes them as one.
void encode_together(const Fitted& fitted, int32_t block, ThreadPool& threads, NGramClassifier& classifier) {
  const int32_t width = fitted.width;
  LinearLayer& head = classifier.head;
  std::vector<float> values;
  std::vector<float> uses;
  for (size_t group = 0; group < fitted.tables.size(); ++group) {
    const std::vector<float>& own_uses = fitted.counts->groups[group].uses;
    const std::span own(fitted.tables[group].get(), own_uses.size() * width);
    const float spread = spread_of(own, own_uses, block);
    values.resize(values.size() + own.size());
    kernels::elementwise().add_scaled(own.data(), 1 / spread, &values[uses.size() * width], own.size());
    uses.insert(uses.end(), own_uses.begin(), own_uses.end());
    for (size_t first = group * width; first < head.weights.size(); first += head.inputs) {
      for (float& weight : std::span(&head.weights[first], width)) weight *= spread;
    }
  }
  const CodedTable all = encode_table(values, width, block, uses, threads);
  auto next = all.codes.begin();
  for (const TableCounts& own : fitted.counts->groups) {
    const auto end = next + std::ssize(own.uses) * all.codes_per_row();
    classifier.tables.push_back({own.index, {width, block, {std::exchange(next, end), end}, all.codebook}});
  }
}

}  // namespace

std::shared_ptr<const NGramCounts> count_ngrams(std::shared_ptr<const Features> features,
                                                const Corpus& corpus, const Rows& rows, ThreadPool& threads) {
  const std::vector<Rows> lists = corpus.rows_by_label(rows);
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
    own.mean_count = std::max(static_cast<float>(mean_count), 1.0F);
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
  return std::make_shared<NGramCounts>(std::move(counts));
}

NGramClassifier Fitted::encode(int32_t block, ThreadPool& threads) const {
  NGramClassifier classifier(counts->features);
  classifier.head = head;
  encode_together(*this, block, threads, classifier);
  return classifier;
}

Fitted fit(std::shared_ptr<const NGramCounts> counts, const Rows& rows, const FitSettings& settings,
           const FitContext& context) {
  const auto groups = static_cast<int32_t>(counts->groups.size());
  std::vector<float> bias = context.objective.starting_bias();
  for (float& value : bias) value /= static_cast<float>(groups);
  std::vector<TableTrainer> trainers;
  trainers.reserve(groups);
  Random seeds(~context.seed);
  for (int32_t group = 0; group < groups; ++group)
    trainers.emplace_back(*counts, group, settings, bias, seeds.next());

  Random random(context.seed);
  Objective::BatchSampler sampler(context.objective, rows, settings.epochs, random.next());
  const std::vector<std::string>& texts = context.objective.corpus().texts;
  const auto fill = [&](Batch& batch) {
    sampler.next(batch.rows);
    batch.texts.resize(batch.rows.size());
    for (const uint32_t row : batch.rows) prefetch(texts[row].data());
    for (size_t i = 0; i < batch.rows.size(); ++i)
      counts->features->encode(texts[batch.rows[i]], batch.texts[i]);
  };
  std::array<Batch, 2> batches;
  std::vector<float> gradients;
  fill(batches[0]);
  for (int64_t step = 0; step <= sampler.steps(); ++step) {
    const Batch& batch = batches[step % 2];
    const float pace = 1 - static_cast<float>(step) / static_cast<float>(sampler.steps() + 1);
    // The threads meet once a step: each trainer learns from the last batch and reads this one.
    context.threads.for_each(groups + 1, [&](int64_t task, int) {
      if (task == groups) return fill(batches[(step + 1) % 2]);
      TableTrainer& trainer = trainers[groups - 1 - task];  // the slowest first
      if (step > 0) trainer.backward(gradients, pace);
      trainer.forward(batch);
    });
    gradients = trainers[0].logits();
    for (const TableTrainer& trainer : std::span(trainers).subspan(1)) {
      kernels::elementwise().add_scaled(trainer.logits().data(), 1, gradients.data(), gradients.size());
    }
    context.objective.to_gradients(batch.rows, gradients);
    if (step % 64 == 0 || step == sampler.steps())
      context.reporter.progress(context.step, step, sampler.steps());
  }

  Fitted fitted{.width = settings.width, .head = joined_head(trainers)};
  for (const TableTrainer& trainer : trainers) fitted.tables.push_back(trainer.table());
  fitted.counts = std::move(counts);
  return fitted;
}

}  // namespace textlite::train
