#include "tools/train/fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <new>

#include "device/base/os.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/kernel_table.h"

namespace textlite::train {
namespace {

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

/// One group's table and its part of the head. The model's logits are the sum of its channels'.
class alignas(64) Channel {
 public:
  Channel(const Usage& usage, int32_t group, const FitSettings& settings, std::vector<float> bias,
          uint64_t seed)
      : usage_(usage),
        group_(group),
        settings_(settings),
        random_(seed),
        table_(allocate_table(usage.groups[group].uses.size() * settings.width)),
        head_(settings.width, std::move(bias), 1, random_) {}

  const std::shared_ptr<float>& table() const { return table_; }
  const Layer& head() const { return head_.layer(); }
  const std::vector<float>& logits() const { return logits_; }

  void forward(const Batch& batch) {
    const size_t count = batch.rows.size();
    shown_.resize(count);
    inputs_.resize(count * settings_.width);
    logits_.resize(count * head().outputs);
    for (size_t i = 0; i < count; ++i) show(batch.texts[i], shown_[i]);
    for (size_t i = 0; i < count; ++i) {
      const std::span input(&inputs_[i * settings_.width], settings_.width);
      kernels_.sum_rows(rows_of(shown_[i]), input.data());
      for (float& value : input) value *= shown_[i].scale;
    }
    head().apply(inputs_.data(), std::ssize(shown_), logits_.data());
  }

  /// Learns from the errors of the last `forward`. `pace` scales every rate.
  void backward(const std::vector<float>& errors, float pace) {
    input_errors_.resize(inputs_.size());
    head_.learn(inputs_.data(), errors.data(), std::ssize(shown_), pace * kHeadRate, input_errors_.data());
    const float rate = pace * settings_.rate * usage_.mean_count * (1 - settings_.dropout) /
                       static_cast<float>(usage_.groups.size());
    for (size_t i = 0; i < shown_.size(); ++i) {
      const std::span step(&input_errors_[i * settings_.width], settings_.width);
      for (float& value : step) value *= -rate * shown_[i].scale;
      kernels_.add_to_rows(rows_of(shown_[i]), usage_.groups[group_].rates.data(), step.data());
    }
  }

 private:
  /// The table rows that stand for one text this time.
  struct Shown {
    std::vector<int32_t> rows;
    int32_t count = 0;
    float scale = 0;
  };

  kernels::ChosenRows rows_of(const Shown& shown) const {
    return {table_.get(), settings_.width, shown.rows.data(), shown.count};
  }

  void show(const Encoded& text, Shown& shown) {
    if (shown.rows.size() < text.count) shown.rows.resize(text.count);
    int32_t* rows = shown.rows.data();
    usage_.features->write_ids(text, group_, rows);
    shown.count = settings_.dropout > 0 ? drop_some(rows, text.count) : text.count;
    if (const std::vector<int16_t>& index = usage_.groups[group_].index; !index.empty()) {
      for (int32_t i = 0; i < shown.count; ++i) rows[i] = index[rows[i]];
    }
    // Between a sum and a mean, so that a longer text is surer of its label, but not in proportion.
    shown.scale = std::sqrt(static_cast<float>(text.count) / usage_.mean_count) /
                  static_cast<float>(std::max(shown.count, 1));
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
  const Usage& usage_;
  int32_t group_;
  FitSettings settings_;
  Random random_;
  std::shared_ptr<float> table_;
  Dense head_;
  std::vector<Shown> shown_;
  std::vector<float> inputs_;
  std::vector<float> input_errors_;
  std::vector<float> logits_;
};

class BatchMaker {
 public:
  BatchMaker(const Features& features, const Rows& rows, int epochs, const FitContext& context)
      : features_(features),
        context_(context),
        random_(context.seed),
        schedule_(context.objective, rows, epochs, random_.next()) {}

  int64_t steps() const { return schedule_.steps(); }

  void fill(Batch& batch) {
    const std::vector<std::string>& texts = context_.objective.corpus().texts;
    schedule_.next(batch.rows);
    batch.texts.resize(batch.rows.size());
    for (const uint32_t row : batch.rows) __builtin_prefetch(texts[row].data());
    for (size_t i = 0; i < batch.rows.size(); ++i) {
      if (context_.vary) context_.vary(batch.rows[i], random_, varied_);
      features_.encode(context_.vary ? varied_ : texts[batch.rows[i]], batch.texts[i]);
    }
  }

 private:
  const Features& features_;
  const FitContext& context_;
  Random random_;
  Objective::Schedule schedule_;
  std::string varied_;
};

/// The channels' heads side by side, with the constant part of their inputs' scale.
Layer joined_head(const std::vector<Channel>& channels, float scale) {
  const Layer& first = channels[0].head();
  Layer head{.inputs = first.inputs * static_cast<int32_t>(channels.size()),
             .outputs = first.outputs,
             .bias = std::vector<float>(first.outputs)};
  for (int32_t label = 0; label < head.outputs; ++label) {
    for (const Channel& channel : channels) {
      head.bias[label] += channel.head().bias[label];
      for (int32_t i = 0; i < first.inputs; ++i)
        head.weights.push_back(scale * channel.head().weights[label * first.inputs + i]);
    }
  }
  return head;
}

}  // namespace

Network Fitted::encode(int32_t block, ThreadPool& threads) const {
  Network network{usage->features, std::vector<GroupTable>(tables.size()), head};
  threads.for_each(std::ssize(tables), [&](int64_t group, int) {
    const GroupUsage& own = usage->groups[group];
    network.tables[group] = {
        own.index, encode_table({tables[group].get(), own.uses.size() * width}, width, block, own.uses)};
  });
  return network;
}

Fitted fit(std::shared_ptr<const Usage> usage, const Rows& rows, const FitSettings& settings,
           const FitContext& context) {
  const auto groups = static_cast<int32_t>(usage->groups.size());
  std::vector<float> bias = context.objective.starting_bias();
  for (float& value : bias) value /= static_cast<float>(groups);
  std::vector<Channel> channels;
  channels.reserve(groups);
  Random seeds(~context.seed);
  for (int32_t group = 0; group < groups; ++group)
    channels.emplace_back(*usage, group, settings, bias, seeds.next());

  BatchMaker maker(*usage->features, rows, settings.epochs, context);
  std::array<Batch, 2> batches;
  std::vector<float> errors;
  maker.fill(batches[0]);
  for (int64_t step = 0; step <= maker.steps(); ++step) {
    const Batch& batch = batches[step % 2];
    const float pace = 1 - static_cast<float>(step) / static_cast<float>(maker.steps() + 1);
    // The threads meet once a step: each channel learns from the last batch and reads this one.
    context.threads.for_each(groups + 1, [&](int64_t task, int) {
      if (task == groups) return maker.fill(batches[(step + 1) % 2]);
      Channel& channel = channels[groups - 1 - task];  // the slowest first
      if (step > 0) channel.backward(errors, pace);
      channel.forward(batch);
    });
    errors = channels[0].logits();
    for (const Channel& channel : std::span(channels).subspan(1)) {
      kernels::elementwise().add_scaled(channel.logits().data(), 1, errors.data(), errors.size());
    }
    context.objective.to_errors(batch.rows, errors);
    if (step % 64 == 0 || step == maker.steps()) context.reporter.progress(context.step, step, maker.steps());
  }

  Fitted fitted{.width = settings.width, .head = joined_head(channels, 1 / std::sqrt(usage->mean_count))};
  for (const Channel& channel : channels) fitted.tables.push_back(channel.table());
  fitted.usage = std::move(usage);
  return fitted;
}

}  // namespace textlite::train
