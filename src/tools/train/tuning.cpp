#include "tools/train/tuning.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "device/base/error.h"
#include "tools/train/encoder_graph.h"

namespace textlite::train {
namespace {

/// Under this many rows for a label, the pairs among them teach what the labels alone cannot.
constexpr size_t kFewRowsALabel = 256;

/// What suits MiniLM, and less for a wider encoder: 3.5e-5 for BERT's base size.
float usual_rate(int32_t width) {
  return std::min(1e-4F * std::pow(384 / static_cast<float>(width), 1.5F), 5e-4F);
}

int usual_epochs(int64_t samples, const tune::Recipe& recipe) {
  constexpr int64_t kEnoughSamplesShown = 50'000;
  constexpr int64_t kSamplesForOneEpoch = 200'000;
  const int64_t most = recipe.contrasts_pairs ? 5 : 8;
  const int64_t least_steps = recipe.contrasts_pairs ? 10 : 30;
  if (samples >= kSamplesForOneEpoch) return 1;
  const int64_t steps_in_epoch = (samples + recipe.batch_size - 1) / recipe.batch_size;
  return static_cast<int>(
      std::max(std::clamp<int64_t>((kEnoughSamplesShown + samples / 2) / samples, 2, most),
               (least_steps + steps_in_epoch - 1) / steps_in_epoch));
}

bool has_few_rows_a_group(const tune::TuningData& data) {
  std::set<int32_t> groups;
  for (const uint32_t index : data.training) groups.insert(data.sample(index).group);
  return data.training.size() < kFewRowsALabel * groups.size();
}

tune::Recipe choose_recipe(const Graph& graph, const tune::TuningData& data, bool may_pair,
                           const TuningOptions& given) {
  constexpr int64_t kSamplesForFullBatches = 2000;
  io::require_usage(may_pair || given.contrasts_pairs != true,
                    "--recipe pairs needs rows of one text and one label; leave it out");
  const int64_t samples = std::ssize(data.training);
  tune::Recipe recipe;
  recipe.contrasts_pairs =
      given.contrasts_pairs ? *given.contrasts_pairs : may_pair && has_few_rows_a_group(data);
  const bool has_many = samples >= kSamplesForFullBatches;
  recipe.batch_size = has_many ? 32 : 16;
  recipe.rate = usual_rate(state_width(graph));
  if (recipe.contrasts_pairs) {
    // A larger batch holds more pairs. Going far, and then part of the way back, overfits less than a short
    // way.
    recipe.batch_size = static_cast<int>(std::clamp<int64_t>(samples / 10, 16, 48));
    recipe.head_rate = 1e-4F;
    recipe.rate *= 2;
    recipe.kept_share = has_many ? 0.8F : 0.6F;
  }
  recipe.batch_size = given.batch_size.value_or(recipe.batch_size);
  recipe.epochs = given.epochs.value_or(usual_epochs(samples, recipe));
  recipe.rate = static_cast<float>(given.rate.value_or(recipe.rate));
  recipe.weight_decay = static_cast<float>(given.weight_decay.value_or(recipe.weight_decay));
  recipe.dropout = static_cast<float>(given.dropout.value_or(recipe.dropout));
  // Only where a head is fitted and calibrated afterwards.
  recipe.label_smoothing = may_pair ? 0.1F : 0;
  recipe.precision = given.precision.value_or(tune::fastest_precision());
  return recipe;
}

}  // namespace

void check_tuning_options(const TuningOptions& options) {
  io::require_between("--epochs", options.epochs, 1, 10'000);
  io::require_between("--batch-size", options.batch_size, 1, 65'536);
  io::require_between("--learning-rate", options.rate, 1e-9, 1e6);
  io::require_between("--weight-decay", options.weight_decay, 0, 10);
  io::require_between("--dropout", options.dropout, 0, 0.9);
  io::require_between("--save-every", options.save_seconds, 0, 1e9);
  io::require_usage(
      options.precision != tune::Precision::Bfloat16 || tune::fastest_precision() == options.precision,
      "this processor does not multiply bfloat16; leave out --precision");
}

bool leaves_out_much(const Fold& fold, const Corpus& corpus) {
  return 8 * fold.training.size() < 7 * corpus.texts.size();
}

std::vector<std::string> texts_of(const Corpus& corpus, const Rows& rows) {
  std::vector<std::string> texts;
  for (const uint32_t row : rows) {
    texts.push_back(corpus.texts[row]);
    if (!corpus.pairs.empty()) texts.push_back(corpus.pairs[row]);
  }
  return texts;
}

std::vector<tune::OutputTarget> targets_of(const Corpus& corpus, uint32_t row) {
  if (corpus.soft_labels.empty())
    return io::transformed(corpus.labels[row], [](int32_t label) { return tune::OutputTarget{label}; });
  std::vector<tune::OutputTarget> targets(corpus.names.size());
  for (int32_t label = 0; label < corpus.label_count(); ++label)
    targets[label] = {label, corpus.soft_labels[row * targets.size() + label]};
  return targets;
}

EncoderTuner::EncoderTuner(Graph graph, tune::TuningData data, bool may_pair,
                           const Surroundings& surroundings)
    : graph_(std::move(graph)),
      data_(std::move(data)),
      encoder_(surroundings.encoder),
      setting_{.threads = surroundings.context.threads,
               .reporter = surroundings.context.reporter,
               .state_folder = surroundings.tuning.state_folder,
               .max_memory = surroundings.tuning.max_memory},
      summary_{.recipe = choose_recipe(graph_, data_, may_pair, surroundings.tuning),
               .size = surroundings.size} {
  summary_.recipe.seed = surroundings.context.seed;
  setting_.save_seconds = surroundings.tuning.save_seconds.value_or(setting_.save_seconds);
  tune::check_memory(graph_, data_, summary_.recipe, setting_);
}

Graph EncoderTuner::tune() {
  tune::TunedGraph tuned = tune::tune_graph(graph_, data_, summary_.recipe, setting_);
  summary_.recipe = tuned.recipe;
  summary_.epoch_seconds = tuned.epoch_seconds;
  return std::move(tuned.graph);
}

Graph EncoderTuner::tune_again(std::vector<uint32_t> samples) {
  data_.training = std::move(samples);
  data_.held_out.clear();
  setting_.title = "Tuning on all rows";
  return tune();
}

ModelFile EncoderTuner::quantized(ModelFile model, const Graph& tuned) const {
  constexpr int64_t kCalibrationTokens = 8192;
  std::vector<Tensor>& tensors = model.graphs[0].tensors;
  for (size_t id = 0; id < tensors.size(); ++id) tensors[id].data = tuned.tensors[id].data;

  std::vector<quantize::Sample> typical;
  std::vector<uint32_t> left = data_.training;
  Random(0).shuffle(left);
  const bool calibrates = summary_.size.mode == quantize::Mode::Int4;
  for (int64_t tokens = 0; calibrates && tokens < kCalibrationTokens && !left.empty(); left.pop_back())
    tokens += typical.emplace_back(data_.sample(left.back()).inputs)[0].shape.count();
  return quantized_encoder(model, summary_.size.mode, std::move(typical), encoder_.threads,
                           setting_.reporter);
}

}  // namespace textlite::train
