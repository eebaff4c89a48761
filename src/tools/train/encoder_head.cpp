#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/base/error.h"
#include "device/kernels/elementwise.h"
#include "tools/train/folds.h"
#include "tools/train/stopwatch.h"
#include "tools/train/trainers.h"

namespace textlite::train {
namespace {

struct HeadHyperparameters {
  int32_t hidden = 0;
  int epochs = 0;
  float dropout = 0;
};

constexpr HeadHyperparameters kHeadChoices[] = {{0, 4, 0.1F}, {0, 20, 0.2F}, {256, 20, 0.3F}};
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

std::vector<LinearLayer> fit_head(const Standardized& data, const Rows& rows,
                                  const HeadHyperparameters& settings, const FitContext& context) {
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

void append_head(const std::vector<LinearLayer>& layers, const Objective& objective, ModelFile& encoder) {
  Graph& graph = encoder.graphs[0];
  GraphBuilder builder;
  {
    const GraphBuilder::Scope scope(builder, "head");
    TensorId value = builder.input("embedding", DType::Float32, graph.tensors[graph.outputs[0]].shape);
    for (const LinearLayer& layer : layers)
      value = layer.add_to(builder, value, &layer == &layers.back() ? Activation::None : Activation::Relu);
    objective.add_output(builder, value);
  }
  Graph head = std::move(builder).finish();

  // The head's tensor 0 is the embedding; its others follow the encoder's.
  const TensorId embedding = graph.outputs[0];
  const auto offset = static_cast<TensorId>(graph.tensors.size()) - 1;
  for (Tensor& tensor : std::span(head.tensors).subspan(1)) {
    if (!tensor.is_constant() && graph.tensors[embedding].signature) {
      tensor.signature = Shape{(*graph.tensors[embedding].signature)[0], tensor.shape[1]};
    }
    graph.add(std::move(tensor));
  }
  for (Operator& op : head.operators) {
    for (TensorId& id : op.inputs) id = id == 0 ? embedding : id + offset;
    op.outputs[0] += offset;
    graph.operators.push_back(std::move(op));
  }
  graph.outputs = {head.outputs[0] + offset};
  encoder.signatures[0].outputs = {{graph.tensors[graph.outputs[0]].name, graph.outputs[0]}};
}

}  // namespace

Trained train_encoder_head(ModelFile encoder, std::vector<float> embeddings, int64_t max_bytes,
                           const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  const Standardized data(std::move(embeddings), corpus.texts.size());
  const std::vector<Fold> folds = make_folds(corpus, context.seed, context.reporter);
  std::vector<HeadHyperparameters> choices(std::rbegin(kHeadChoices),
                                           std::rend(kHeadChoices));  // the slowest first
  std::erase_if(choices, [&](const HeadHyperparameters& settings) {
    return settings.hidden > 0 &&
           int64_t{sizeof(float)} * (settings.hidden + 1) * (data.width() + corpus.label_count() + 1) >
               max_bytes;
  });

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

  context.reporter.progress("Fitting the head", 1, 2);
  const Stopwatch stopwatch;
  std::vector<LinearLayer> layers = fit_head(data, corpus.all_rows(), choices[best], context);
  calibrations[best].apply(layers.back());
  HeldOut expected;
  predict_by_head(layers, data, rows_to_check(corpus), expected);
  data.fold_into(layers.front());
  append_head(layers, context.objective, encoder);
  context.reporter.progress("Fitting the head", 2, 2);
  const std::vector<float> scores = context.objective.scores(trials[best], calibrations[best]);
  return {std::move(encoder), make_report(corpus, trials[best].rows, scores), std::nullopt,
          stopwatch.seconds(), std::move(expected)};
}

}  // namespace textlite::train
