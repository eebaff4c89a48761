#include "tools/tune/tuner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "tools/io/stopwatch.h"
#include "tools/tune/memory.h"
#include "tools/tune/saved_state.h"

namespace textlite::tune {
namespace {

/// A batch with more goes through in several passes, which bounds the memory.
constexpr int64_t kTokensInPass = 1024;
/// Pairs are made only within a pass.
constexpr size_t kLeastPairedTexts = 8;
constexpr float kWeightOfPairs = 3;
constexpr int kMostRestarts = 2;
constexpr float kRateAfterRestart = 0.2F;
constexpr int kPatience = 2;
/// A table's row moves only in the steps that read it, where plain Adam's momentum would carry it on.
constexpr float kTableRateFactor = 3;

using Indexes = std::vector<uint32_t>;

int64_t tokens_of(const TrainingSample& sample) { return sample.inputs[0].shape.count(); }

template <typename T>
std::span<const uint8_t> raw_bytes(const T* values, size_t count = 1) {
  return {reinterpret_cast<const uint8_t*>(values), count * sizeof(T)};
}

std::string time_in_words(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  return seconds < 5400 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

/// Where a run stands. It is saved as it lies in memory, so it has no gaps.
struct Standing {
  int64_t step = 0;
  int64_t restarts = 0;
  /// Of a head that knows nothing.
  double first_loss = 0;
  double epoch_loss = 0;
  double recent_loss = 0;
  /// On the held-out rows.
  double best_error = INFINITY;
  int64_t best_epoch = 0;
  int64_t worse_epochs = 0;
  uint64_t best_bytes = 0;
};

class Tuner {
 public:
  Tuner(const Graph& graph, const TuningData& data, const Recipe& recipe, const TuningSetting& setting)
      : data_(data),
        recipe_(recipe),
        setting_(setting),
        tape_(graph, setting.threads, recipe.precision),
        width_(graph.tensors[graph.outputs[0]].shape[-1]),
        steps_in_epoch_(kernels::divide_up(std::ssize(data.training), recipe.batch_size)),
        last_step_(steps_in_epoch_ * recipe.last_epoch.value_or(recipe.epochs)),
        saved_(setting.state_folder, fingerprint(graph)) {
    tape_.set_dropout(recipe.dropout);
    for (Parameter& parameter : tape_.parameters()) {
      if (parameter.row_width > 0 && parameter.place_of_row.size() > 1024)
        parameter.rate_factor = kTableRateFactor;
      if (is_of_head(parameter)) parameter.rate_factor = recipe.head_rate / recipe.rate;
    }
  }

  TunedGraph run(Graph graph) {
    resume();
    while (standing_.step < last_step_ && standing_.worse_epochs < kPatience) {
      if (!take_step() || (standing_.step % steps_in_epoch_ == 0 && !end_epoch())) restart();
      if (since_saved_.seconds() >= setting_.save_seconds) save();
      show_progress();
    }
    if (has_saved_) save();  // so that a later stage of the job resumes without it
    setting_.reporter.progress(setting_.title, 1, 1);

    Recipe done = recipe_;
    done.rate = peak_rate();
    done.head_rate *= done.rate / recipe_.rate;
    done.last_epoch = static_cast<int>(standing_.step / steps_in_epoch_);
    if (standing_.worse_epochs > 0) {
      load_parameters(tape_.parameters(), Moments::Without, best_);
      done.last_epoch = static_cast<int>(standing_.best_epoch);
      setting_.reporter.note(
          fmt::format("The held-out rows did best after epoch {}, so that is kept.", *done.last_epoch));
    }
    if (recipe_.kept_share < 1 && !pull_back()) done.kept_share = 1;
    for (Parameter& parameter : tape_.parameters())
      graph.tensors[parameter.tensor].data = Bytes::own(std::move(parameter.values));
    return {std::move(graph), done, seconds_for(steps_in_epoch_)};
  }

 private:
  uint64_t fingerprint(const Graph& graph) const {
    const Recipe& r = recipe_;
    const std::string settings =
        fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {}", r.epochs, r.batch_size, r.rate, r.head_rate,
                    r.weight_decay, r.dropout, r.label_smoothing, r.contrasts_pairs,
                    static_cast<int>(r.precision), r.seed, last_step_, static_cast<int>(data_.loss),
                    data_.training.size(), kernels::active_kernels().name);
    uint64_t hash = hash_of(raw_bytes(settings.data(), settings.size()), sizeof(Standing));
    for (const Tensor& tensor : graph.tensors) {
      hash = hash_of(tensor.data.view(), hash);
      tensor.data.release_pages();
    }
    for (const Indexes* indexes : {&data_.training, &data_.held_out}) {
      for (const uint32_t index : *indexes) {
        const TrainingSample sample = data_.sample(index);
        for (const TensorValue& input : sample.inputs) hash = hash_of(input.bytes, hash);
        hash = hash_of(raw_bytes(sample.targets.data(), sample.targets.size()), hash);
      }
    }
    return hash;
  }

  void resume() {
    try {
      std::optional<Bytes> state = saved_.read();
      if (!state) return;
      const auto standing = load_element<Standing>(state->slice(size_t{0}, sizeof(Standing)).data());
      const Bytes best = state->slice(sizeof standing, standing.best_bytes);
      const size_t used = sizeof standing + best.size();
      Bytes rest = state->slice(used, state->size() - used);
      if (standing.step < 0 || standing.step > last_step_)
        fail(ErrorCode::Damaged, "it is past the last step");
      load_parameters(tape_.parameters(), Moments::With, rest);
      best_ = Bytes::copy(best.text());
      standing_ = standing;
      has_saved_ = true;
      setting_.reporter.note(
          fmt::format("Resuming at step {} of {}, from {}.", standing.step, last_step_, saved_.path()));
    } catch (const Error& error) {
      reset(tape_.parameters());
      setting_.reporter.warn(
          fmt::format("cannot resume from {}, so tuning starts anew: {}", saved_.path(), error.what()));
    }
  }

  void save() {
    standing_.best_bytes = best_.size();
    try {
      saved_.write([&](WriteBytes write) {
        write(raw_bytes(&standing_));
        write(best_.view());
        save_parameters(tape_.parameters(), Moments::With, write);
      });
      has_saved_ = true;
    } catch (const Error& error) {
      if (!std::exchange(has_warned_, true))
        setting_.reporter.warn(
            fmt::format("tuning goes on, but could not resume if it were stopped: {}", error.what()));
    }
    since_saved_ = {};
  }

  void restart() {
    if (standing_.restarts == kMostRestarts) {
      fail(ErrorCode::CheckFailed,
           "the loss diverged, last at a learning rate of {:.2g}, so nothing was written; give a lower "
           "--learning-rate, or --precision float32",
           peak_rate());
    }
    standing_ = {.restarts = standing_.restarts + 1};
    best_ = {};
    reset(tape_.parameters());
    setting_.reporter.warn(
        fmt::format("the loss diverged, so tuning starts again at a learning rate of {:.2g}", peak_rate()));
  }

  float peak_rate() const {
    return recipe_.rate * std::pow(kRateAfterRestart, static_cast<float>(standing_.restarts));
  }

  /// It follows from the seed and the epoch alone, so that a run can resume anywhere.
  Indexes order_of(int64_t epoch) const {
    const uint64_t seed = mixed(recipe_.seed, epoch);
    Indexes order = data_.training;
    std::ranges::sort(order, {}, [&](uint32_t index) { return mixed(seed, index); });
    if (!recipe_.contrasts_pairs) return order;
    std::map<int32_t, uint32_t> waiting;
    std::vector<Indexes> couples;
    for (const uint32_t index : order) {
      const auto [mate, is_alone] = waiting.try_emplace(data_.sample(index).group, index);
      if (is_alone) continue;
      couples.push_back({mate->second, index});
      waiting.erase(mate);
    }
    std::ranges::sort(couples, {}, [&](const Indexes& couple) { return mixed(~seed, couple[0]); });
    order.clear();
    for (const Indexes& couple : couples) order.insert(order.end(), couple.begin(), couple.end());
    for (const auto& alone : waiting) order.push_back(alone.second);
    return order;
  }

  std::vector<TrainingSample> samples_at(const Indexes& indexes, size_t first, size_t end) const {
    std::vector<TrainingSample> samples;
    for (size_t i = first; i < std::min(end, indexes.size()); ++i)
      samples.push_back(data_.sample(indexes[i]));
    return samples;
  }

  /// Calls `score` after the forward pass of each part of the samples.
  void run_in_passes(std::span<const TrainingSample> samples, std::optional<uint64_t> dropout_seed,
                     FunctionRef<void(std::span<const TrainingSample>)> score) {
    const bool keeps_couples = recipe_.contrasts_pairs && dropout_seed;
    while (!samples.empty()) {
      std::vector<const TextInputs*> texts;
      int64_t tokens = 0;
      for (const TrainingSample& sample : samples) {
        const bool may_end =
            keeps_couples ? texts.size() % 2 == 0 && texts.size() >= kLeastPairedTexts : !texts.empty();
        if ((tokens += tokens_of(sample)) > kTokensInPass && may_end) break;
        texts.push_back(&sample.inputs);
      }
      tape_.forward(texts, dropout_seed ? std::optional(mixed(*dropout_seed, samples.size())) : std::nullopt);
      score(samples.first(texts.size()));
      samples = samples.subspan(texts.size());
      setting_.reporter.poll();
    }
  }

  /// A head of zeros would bend the encoder before it has learnt anything, which few rows cannot mend.
  void start_head_at_centroids() {
    constexpr float kLogitsPerCosine = 20;
    constexpr size_t kEnoughSamples = 2048;
    Indexes some = order_of(-1);
    some.resize(std::min(some.size(), std::max(kEnoughSamples, size_t{8} * width_)));
    const kernels::ElementwiseKernels& math = kernels::elementwise();
    const std::span<Parameter> parameters = tape_.parameters();
    std::vector<float>& weights = std::ranges::find_if(parameters, [&](const Parameter& each) {
                                    return each.is_matrix && is_of_head(each);
                                  })->values;
    const size_t width = weights.size() / width_;
    for_each_output(some, [&](int text, const TrainingSample& sample) {
      for (const OutputTarget& target : sample.targets)
        math.add_scaled(tape_.floats(tape_.graph().outputs[1], text), target.value,
                        &weights[target.position * width], width);
    });
    for (float* row = weights.data(); row != weights.data() + weights.size(); row += width) {
      const float square = math.dot(row, row, width) * static_cast<float>(width);
      if (square > 0)
        std::transform(row, row + width, row,
                       [&](float sum) { return sum * kLogitsPerCosine / std::sqrt(square); });
    }
  }

  /// Moves the encoder's weights back towards the original ones. False, with that undone, if it clearly
  /// hurts.
  bool pull_back() {
    const auto scale_change = [&](float factor) {
      for (Parameter& parameter : tape_.parameters()) {
        if (is_of_head(parameter)) continue;
        const std::span<const float> original = parameter.original.as<float>();
        for (size_t i = 0; i < original.size(); ++i)
          parameter.values[i] = original[i] + factor * (parameter.values[i] - original[i]);
        parameter.original.release_pages();
      }
    };
    if (data_.held_out.empty()) {
      scale_change(recipe_.kept_share);
      return true;
    }
    const auto [error, doubt] = held_out_error();
    scale_change(recipe_.kept_share);
    if (held_out_error().first <= error + doubt) return true;
    scale_change(1 / recipe_.kept_share);
    return false;
  }

  bool is_of_head(const Parameter& parameter) const {
    return tape_.graph().tensors[parameter.tensor].name.starts_with("head/");
  }

  /// Runs the samples with no dropout.
  void for_each_output(const Indexes& indexes, FunctionRef<void(int text, const TrainingSample&)> visit) {
    for (size_t first = 0; first < indexes.size(); first += recipe_.batch_size) {
      const std::vector<TrainingSample> batch = samples_at(indexes, first, first + recipe_.batch_size);
      run_in_passes(batch, std::nullopt, [&](std::span<const TrainingSample> samples) {
        for (int text = 0; text < tape_.texts(); ++text) visit(text, samples[text]);
      });
    }
  }

  /// False if a number is no longer finite.
  bool take_step() {
    if (standing_.step == 0 && recipe_.contrasts_pairs) start_head_at_centroids();
    const Stopwatch stopwatch;
    const int64_t step = standing_.step;
    const int64_t epoch = step / steps_in_epoch_;
    if (std::exchange(ordered_epoch_, epoch) != epoch) order_ = order_of(epoch);
    // Batches are of nearly one size, since a last one of a few rows would count as much as the others.
    const auto start = [&](int64_t batch) {
      const int64_t first = kernels::part_start(std::ssize(order_), steps_in_epoch_, batch);
      return recipe_.contrasts_pairs && recipe_.batch_size > 2 && batch < steps_in_epoch_ ? first / 2 * 2
                                                                                          : first;
    };
    const std::vector<TrainingSample> batch =
        samples_at(order_, start(step % steps_in_epoch_), start(step % steps_in_epoch_ + 1));
    int64_t rows = 0;
    for (const TrainingSample& sample : batch) rows += scored_rows(data_.loss, sample, width_);
    const float weight = 1 / static_cast<float>(std::max<int64_t>(rows, 1));

    double loss = 0;
    run_in_passes(batch, mixed(~recipe_.seed, step), [&](std::span<const TrainingSample> samples) {
      for (int text = 0; text < tape_.texts(); ++text)
        loss +=
            weight *
            score_text(tape_, text, data_.loss, samples[text].targets, recipe_.label_smoothing, weight).loss;
      if (recipe_.contrasts_pairs)
        loss += weight * contrast_pairs(tape_, tape_.graph().outputs[1], samples, kWeightOfPairs * weight);
      tape_.backward();
    });

    const auto steps = static_cast<float>(steps_in_epoch_ * recipe_.epochs);
    const float warmup = std::ceil(steps / 10);
    const auto done = static_cast<float>(step);
    const float share = done < warmup ? (done + 1) / warmup : (steps - done) / (steps - warmup);
    if (!std::isfinite(loss) || !adamw_step(tape_.parameters(), step + 1,
                                            {share * peak_rate(), recipe_.weight_decay}, setting_.threads)) {
      return false;
    }
    constexpr double kWeightOfLatestLoss = 0.05;
    if (step == 0) standing_.first_loss = standing_.recent_loss = loss;
    standing_.recent_loss += kWeightOfLatestLoss * (loss - standing_.recent_loss);
    standing_.epoch_loss += loss / static_cast<double>(steps_in_epoch_);
    ++standing_.step;
    ++timed_steps_;
    step_seconds_ += stopwatch.seconds();
    return true;
  }

  /// False if the loss has run away.
  bool end_epoch() {
    constexpr double kRunawayLoss = 3;
    const int64_t epoch = standing_.step / steps_in_epoch_;
    const double loss = std::exchange(standing_.epoch_loss, 0);
    if (loss > kRunawayLoss * std::max(standing_.first_loss, 1.0)) return false;
    std::string held_out;
    if (!data_.held_out.empty()) {
      const auto [error, doubt] = held_out_error();
      if (!std::isfinite(error)) return false;
      standing_.worse_epochs = error > standing_.best_error + doubt ? standing_.worse_epochs + 1 : 0;
      if (error <= standing_.best_error) keep_as_best(epoch, error);
      held_out = fmt::format(", held-out error {:.3f}", error);
    }
    // For a log, which shows no bar.
    constexpr double kSecondsBetweenNotes = 10;
    if (since_noted_.seconds() >= kSecondsBetweenNotes) {
      setting_.reporter.note(fmt::format("{}, epoch {} of {}: loss {:.3f}{}; {} left.", setting_.title, epoch,
                                         last_step_ / steps_in_epoch_, loss, held_out, time_left()));
      since_noted_ = {};
    }
    return true;
  }

  /// The mean for a text, and how much higher another may be by chance.
  std::pair<double, double> held_out_error() {
    double sum = 0;
    double squares = 0;
    for_each_output(data_.held_out, [&](int text, const TrainingSample& sample) {
      const double error = score_text(tape_, text, data_.loss, sample.targets, 0, 0).error;
      sum += error;
      squares += error * error;
    });
    const auto count = static_cast<double>(data_.held_out.size());
    const double mean = sum / count;
    return {mean, std::sqrt(std::max(squares / count - mean * mean, 0.0) / count) + 1 / count};
  }

  void keep_as_best(int64_t epoch, double error) {
    standing_.best_error = error;
    standing_.best_epoch = epoch;
    best_ = {};
    if (standing_.step == last_step_) return;
    size_t size = 0;
    save_parameters(tape_.parameters(), Moments::Without,
                    [&](std::span<const uint8_t> bytes) { size += bytes.size(); });
    std::vector<uint8_t> copy;
    copy.reserve(size);
    save_parameters(tape_.parameters(), Moments::Without, [&](std::span<const uint8_t> bytes) {
      copy.insert(copy.end(), bytes.begin(), bytes.end());
    });
    best_ = Bytes::own(std::move(copy));
  }

  double seconds_for(int64_t steps) const {
    return step_seconds_ * static_cast<double>(steps) /
           static_cast<double>(std::max<int64_t>(timed_steps_, 1));
  }
  std::string time_left() const { return time_in_words(seconds_for(last_step_ - standing_.step)); }

  void show_progress() const {
    setting_.reporter.progress(
        fmt::format("{}: loss {:.3f}, {} left", setting_.title, standing_.recent_loss, time_left()),
        standing_.step, last_step_);
  }

  const TuningData& data_;
  const Recipe& recipe_;
  const TuningSetting& setting_;
  Tape tape_;
  int32_t width_;
  int64_t steps_in_epoch_;
  int64_t last_step_;
  SavedState saved_;

  Standing standing_;
  /// The parameters after `best_epoch`.
  Bytes best_;
  Indexes order_;
  int64_t ordered_epoch_ = -1;

  Stopwatch since_saved_;
  Stopwatch since_noted_;
  bool has_saved_ = false;
  bool has_warned_ = false;
  int64_t timed_steps_ = 0;
  double step_seconds_ = 0;
};

}  // namespace

void check_memory(const Graph& graph, const TuningData& data, const Recipe& recipe,
                  const TuningSetting& setting) {
  const std::optional<uint64_t> limit = setting.max_memory ? setting.max_memory : memory_limit();
  if (!limit) return;
  int64_t longest = 0;
  std::set<int32_t> ids;
  for (const uint32_t index : data.training) {
    const TrainingSample sample = data.sample(index);
    longest = std::max(longest, tokens_of(sample));
    for (const int32_t id : sample.inputs[0].view().as<int32_t>()) ids.insert(id);
  }
  const int64_t least_texts =
      recipe.contrasts_pairs ? std::min<int64_t>(kLeastPairedTexts, recipe.batch_size) : 1;
  const int64_t tokens =
      std::max(std::min(kTokensInPass, longest * recipe.batch_size), longest * least_texts);

  // A weight has a value, a gradient, two moments and its best value so far. A layer keeps about twice its
  // output for each token.
  double floats = 0;
  std::set<TensorId> counted;
  for (const Operator& op : graph.operators) {
    const bool is_layer = op.code == OpCode::FullyConnected;
    if (!is_layer && op.code != OpCode::EmbeddingLookup) continue;
    const Shape& weights = graph.tensors[op.inputs[1]].shape;
    if (is_layer) floats += 2.0 * weights[0] * static_cast<double>(tokens);
    const auto rows =
        static_cast<double>(is_layer ? weights[0] : std::min<int64_t>(weights[0], std::ssize(ids)));
    if (counted.insert(op.inputs[1]).second) floats += (weights[0] + 4 * rows) * weights[-1];
  }
  const double bytes = floats * sizeof(float);
  if (bytes <= static_cast<double>(*limit)) return;
  fail(ErrorCode::TooLarge,
       "tuning this encoder needs about {:.1f} MB of memory, and {} {:.1f} MB; give a smaller --encoder, a "
       "--max-size that leaves out some layers, or --frozen",
       bytes / 1e6, setting.max_memory ? "--max-memory allows" : "this machine has",
       static_cast<double>(*limit) / 1e6);
}

TunedGraph tune_graph(Graph graph, const TuningData& data, const Recipe& recipe,
                      const TuningSetting& setting) {
  Tuner tuner(graph, data, recipe, setting);
  return tuner.run(std::move(graph));
}

}  // namespace textlite::tune
