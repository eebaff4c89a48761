#include "tools/train/vector_head.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/kernels/elementwise.h"
#include "tools/io/stopwatch.h"

namespace textlite::train {
namespace {

struct HeadHyperparameters {
  int32_t hidden = 0;
  /// With none, the head is of centroids.
  int epochs = 0;
  float dropout = 0;
};

/// The slowest first.
constexpr HeadHyperparameters kHeadChoices[] = {{256, 20, 0.3F}, {0, 20, 0.2F}, {0, 4, 0.1F}, {}};
constexpr float kEncoderHeadRate = 0.003F;

/// Embeddings with a mean of 0 and a mean square of 1, so that one rate suits every encoder.
struct Standardized {
  Standardized(std::vector<float> embeddings, size_t rows)
      : values(std::move(embeddings)), means(values.size() / rows) {
    for (size_t i = 0; i < values.size(); ++i) means[i % width()] += values[i] / static_cast<float>(rows);
    for (size_t i = 0; i < values.size(); ++i) values[i] -= means[i % width()];
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    scale = squares > 0 ? static_cast<float>(std::sqrt(values.size() / squares)) : 1;
    for (float& value : values) value *= scale;
  }

  int32_t width() const { return static_cast<int32_t>(means.size()); }

  void gather(const Rows& rows, std::vector<float>& out) const {
    out.resize(rows.size() * width());
    for (size_t i = 0; i < rows.size(); ++i)
      std::copy_n(&values[size_t{rows[i]} * width()], width(), &out[i * width()]);
  }

  /// Makes the layer take the embeddings as they were.
  void fold_into(LinearLayer& layer) const {
    for (float& weight : layer.weights) weight *= scale;
    for (int32_t output = 0; output < layer.outputs; ++output) {
      layer.bias[output] -=
          kernels::elementwise().dot(&layer.weights[output * width()], means.data(), width());
    }
  }

  std::vector<float> values;
  std::vector<float> means;
  float scale = 1;
};

void drop_out(std::vector<float>& values, float share, Random& random) {
  const auto threshold = static_cast<uint8_t>(share * 256);
  const float factors[] = {0, 256.0F / static_cast<float>(256 - threshold)};
  uint64_t dice = 0;
  for (size_t i = 0; i < values.size(); ++i, dice >>= 8) {
    if (i % 8 == 0) dice = random.next();
    values[i] *= factors[static_cast<uint8_t>(dice) >= threshold];
  }
}

std::vector<float> outputs_of(const LinearLayer& layer, const std::vector<float>& inputs, bool rectified) {
  const size_t rows = inputs.size() / layer.inputs;
  std::vector<float> outputs(rows * layer.outputs);
  layer.apply(inputs.data(), static_cast<int64_t>(rows), outputs.data());
  if (rectified) kernels::elementwise().clamp(outputs.data(), 0, INFINITY, outputs.data(), outputs.size());
  return outputs;
}

/// Scores a vector by about its cosine to the mean of each label, which needs only one row of each.
LinearLayer centroid_layer(const Standardized& data, const Rows& rows, const Corpus& corpus) {
  constexpr float kLogitsPerCosine = 16;
  constexpr float kCosineToChoose = 0.3F;  // for a label that has a score of its own
  const size_t width = data.width();
  Vectors sums{data.width(), std::vector<float>(corpus.names.size() * width)};
  for (const uint32_t row : rows) {
    for (const int32_t label : corpus.labels[row])
      kernels::elementwise().add_scaled(&data.values[row * width], 1, &sums.values[label * width], width);
  }
  LinearLayer layer{data.width(), corpus.label_count(), sums.normalized().values};
  for (float& weight : layer.weights) weight *= kLogitsPerCosine / std::sqrt(static_cast<float>(width));
  layer.bias.assign(layer.outputs, corpus.multi_label ? -kLogitsPerCosine * kCosineToChoose : 0);
  return layer;
}

std::vector<LinearLayer> fit_head(const Standardized& data, const Rows& rows,
                                  const HeadHyperparameters& settings, const FitContext& context) {
  if (settings.epochs == 0) return {centroid_layer(data, rows, context.objective.corpus())};
  Random random(context.seed);
  std::optional<TrainableLayer> hidden;
  if (settings.hidden > 0) hidden.emplace(data.width(), std::vector<float>(settings.hidden), 1, random);
  TrainableLayer last(hidden ? settings.hidden : data.width(), context.objective.starting_bias(), 0, random);

  Objective::BatchSampler sampler(context.objective, rows, settings.epochs, random.next());
  Rows batch;
  std::vector<float> inputs;
  for (int64_t step = 0; step < sampler.steps(); ++step) {
    const float rate =
        kEncoderHeadRate * (1 - static_cast<float>(step) / static_cast<float>(sampler.steps()));
    context.reporter.poll();
    sampler.next(batch);
    data.gather(batch, inputs);
    drop_out(inputs, settings.dropout, random);
    std::vector<float> middle = hidden ? outputs_of(hidden->layer(), inputs, true) : inputs;
    if (hidden) drop_out(middle, settings.dropout, random);
    std::vector<float> gradients = outputs_of(last.layer(), middle, false);
    context.objective.to_gradients(batch, gradients);

    std::vector<float> middle_gradients(middle.size());
    last.learn(middle.data(), gradients.data(), std::ssize(batch), rate,
               hidden ? middle_gradients.data() : nullptr);
    if (!hidden) continue;
    for (size_t i = 0; i < middle.size(); ++i) middle_gradients[i] *= static_cast<float>(middle[i] > 0);
    hidden->learn(inputs.data(), middle_gradients.data(), std::ssize(batch), rate, nullptr);
  }
  return hidden ? std::vector{hidden->layer(), last.layer()} : std::vector{last.layer()};
}

void predict_by_head(const std::vector<LinearLayer>& layers, const Standardized& data, const Rows& rows,
                     HeldOut& held_out) {
  std::vector<float> values;
  data.gather(rows, values);
  for (const LinearLayer& layer : layers) values = outputs_of(layer, values, &layer != &layers.back());
  held_out.rows.insert(held_out.rows.end(), rows.begin(), rows.end());
  held_out.logits.insert(held_out.logits.end(), values.begin(), values.end());
}

/// A head has a hidden layer only if that fits. With no held-out rows to choose by, it is of centroids.
std::vector<HeadHyperparameters> head_choices(const Corpus& corpus, const std::vector<Fold>& folds,
                                              int32_t width, int64_t max_bytes) {
  constexpr int32_t kMostFittedLabels = 2000;
  std::vector<HeadHyperparameters> choices(std::begin(kHeadChoices), std::end(kHeadChoices));
  std::erase_if(choices, [&](const HeadHyperparameters& settings) {
    if (settings.epochs == 0) return false;
    const int64_t bytes = int64_t{sizeof(float)} * (settings.hidden + 1) * (width + corpus.label_count() + 1);
    return folds[0].held_out.empty() || (settings.hidden > 0 && bytes > max_bytes) ||
           (corpus.label_count() > kMostFittedLabels && corpus.texts.size() < 10 * corpus.names.size());
  });
  return choices;
}

int64_t bytes_of_layers(const std::vector<LinearLayer>& layers) {
  size_t floats = 0;
  for (const LinearLayer& layer : layers) floats += layer.weights.size() + layer.bias.size();
  return static_cast<int64_t>(floats * sizeof(float));
}

/// Room for junk, and for one prototype a label.
int64_t least_prototype_bytes(const Corpus& corpus, int32_t width) {
  if (!corpus.none_label) return 0;
  return int64_t{sizeof(float)} * width * (corpus.known_labels() + 1 + std::ssize(junk_texts(corpus)));
}

/// Sets the threshold on the held-out rows, and then keeps prototypes of all.
void add_none_answer(const Embeddings& finished, const Embeddings& trial, const std::vector<Fold>& folds,
                     const HeadLimits& limits, const FitContext& context, HeldOut& held_out,
                     VectorHead& head) {
  constexpr int64_t kMostPrototypes = 4096;
  const Corpus& corpus = context.objective.corpus();
  const Vectors& junk = finished.junk;
  const int64_t room =
      (limits.max_bytes - bytes_of_layers(head.layers)) / junk.width / (limits.allows_float16 ? 2 : 4);
  const auto most = static_cast<size_t>(std::min(room - static_cast<int64_t>(junk.count()), kMostPrototypes));
  const auto prototypes_for = [&](const Embeddings& embeddings, const Rows& rows) {
    context.reporter.poll();
    return Prototypes(corpus, embeddings.rows.normalized(), rows, embeddings.junk.normalized(),
                      {most, limits.allows_float16});
  };
  for (const Fold& fold : narrowed_folds(folds))
    prototypes_for(trial, fold.training)
        .measure(trial.rows.gather(fold.held_out).normalized(), held_out.closeness);
  head.answers.set_threshold(held_out, Prototypes::kBounds);
  head.prototypes = prototypes_for(finished, corpus.all_rows());
}

}  // namespace

void VectorHead::add_to(GraphBuilder& graph, TensorId vector) const {
  TensorId value = vector;
  for (const LinearLayer& layer : layers)
    value = layer.add_to(graph, value, &layer == &layers.back() ? Activation::None : Activation::Relu);
  answers.add_output(graph, value, [&](TensorId) { return prototypes.value().add_to(graph, vector); });
}

int64_t least_head_bytes(const Corpus& corpus, int32_t width) {
  return int64_t{sizeof(float)} * (width + 1) * corpus.label_count() + least_prototype_bytes(corpus, width);
}

TrainedHead train_head(const Embeddings& finished, const Embeddings& trial, const std::vector<Fold>& folds,
                       const HeadLimits& limits, const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  const Vectors& vectors = finished.rows;
  Standardized data(trial.rows.values, corpus.texts.size());
  const std::vector<HeadHyperparameters> choices = head_choices(
      corpus, folds, vectors.width, limits.max_bytes - least_prototype_bytes(corpus, vectors.width));

  context.reporter.progress("Fitting the head", 0, 2);
  std::vector<HeldOut> trials(choices.size());
  std::vector<TemperatureScaling> calibrations(choices.size());
  context.threads.for_each(std::ssize(choices), [&](int64_t i, int) {
    for (const Fold& fold : folds)
      predict_by_head(fit_head(data, fold.training, choices[i], context), data, fold.held_out, trials[i]);
    calibrations[i] = context.objective.calibrate(trials[i]);
  });
  const auto best =
      std::ranges::min_element(calibrations, {}, &TemperatureScaling::loss) - calibrations.begin();
  HeldOut& held_out = trials[best];
  calibrations[best].apply(held_out.logits);

  context.reporter.progress("Fitting the head", 1, 2);
  const Stopwatch stopwatch;
  if (&finished != &trial) data = Standardized(vectors.values, corpus.texts.size());
  VectorHead head{.layers = fit_head(data, corpus.all_rows(), choices[best], context),
                  .answers = Answers(corpus)};
  calibrations[best].apply(head.layers.back());
  HeldOut checked;
  predict_by_head(head.layers, data, rows_to_check(corpus), checked);
  data.fold_into(head.layers.front());
  if (corpus.none_label) add_none_answer(finished, trial, folds, limits, context, held_out, head);
  if (head.prototypes) head.prototypes->measure(vectors.gather(checked.rows).normalized(), checked.closeness);
  context.reporter.progress("Fitting the head", 2, 2);
  Report report = make_report(corpus, head.answers.scores(held_out));
  ScoredRows expected = head.answers.scores(checked);
  return {std::move(head), std::move(report), stopwatch.seconds(), std::move(expected)};
}

}  // namespace textlite::train
