// Training a head on the embeddings of a frozen encoder.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/base/error.h"
#include "device/kernels/elementwise.h"
#include "device/tasks/session.h"
#include "tools/export/convert.h"
#include "tools/mediapipe/support.h"
#include "tools/quantize/quantization.h"
#include "tools/train/trainers.h"
#include "tools/train/validation.h"
#include "tools/write/tflite_writer.h"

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

/// `embeddings` has a row for each text of the corpus. Chooses the head's shape and epochs on held-out rows,
/// then fits it to all. The result is `encoder`, with the head's scores in place of its embedding. The head
/// has a hidden layer only if that fits `max_bytes`.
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

using quantize::Mode;

/// What a file gains beside the head: MediaPipe's vocabulary and metadata, and the labels.
int64_t finished_size(ModelFile model, const FrozenEncoderOptions& options, const Corpus& corpus) {
  constexpr int64_t kHeadOperatorBytes = 2048;
  mediapipe::add_support(model, options.for_mediapipe);
  auto bytes = static_cast<int64_t>(tflite_size(model)) + kHeadOperatorBytes;
  for (const std::string& name : corpus.names) bytes += 2 * std::ssize(name) + 16;
  return bytes;
}

/// Returns the bytes that are left for the head.
int64_t quantize_encoder(const FrozenEncoderOptions& options, const Corpus& corpus,
                         exporter::ExportedModel& exported, Reporter& reporter) {
  const Graph& graph = exported.file.graphs[0];
  const int64_t least_head =
      int64_t{sizeof(float)} * (graph.tensors[graph.outputs[0]].shape[-1] + 1) * corpus.label_count();
  int64_t bytes = 0;
  for (const Mode mode :
       options.mode == Mode::Auto ? std::vector{Mode::Int8Dynamic, Mode::Int4} : std::vector{options.mode}) {
    // The head is fitted to the quantized encoder, and measured with it.
    const quantize::QuantizationOptions settings{
        .mode = mode, .max_drop = quantize::kAnyLoss, .threads = options.threads};
    ModelFile model = quantize::apply_quantization(exported.file, settings, reporter).model;
    bytes = finished_size(model, options, corpus);
    if (options.max_bytes && bytes + least_head > *options.max_bytes) continue;
    exported.file = std::move(model);
    return options.max_bytes.value_or(INT64_MAX) - bytes;
  }
  fail(ErrorCode::BadInput,
       "a model on {} does not fit in {} bytes; give a --max-size of at least {}kB, or leave out --encoder",
       options.encoder.name, options.max_bytes.value_or(0), (bytes + least_head) / 1000 + 1);
}

std::vector<float> embed_corpus(const ModelFile& encoder, const Corpus& corpus, int threads,
                                Reporter& reporter) {
  const auto examples = io::transformed(corpus.texts, [](const auto& text) { return Example{.text = text}; });
  std::vector<float> embeddings;
  uint64_t cut = 0;
  bool all_equal = true;
  Session(Model(encoder), threads).predict_each(examples, {}, [&](size_t index, Prediction&& prediction) {
    embeddings.insert(embeddings.end(), prediction.embedding.begin(), prediction.embedding.end());
    all_equal &= std::equal(prediction.embedding.begin(), prediction.embedding.end(), embeddings.begin());
    cut += prediction.truncated;
    reporter.progress("Encoding the texts", index + 1, examples.size());
  });
  if (all_equal) {
    fail(ErrorCode::BadInput, "the encoder finds all the texts equal, {}",
         cut > 0 ? "since it reads only the start of a long text; remove the opening that they share, or "
                   "leave out --encoder"
                 : "so there is nothing to learn; check --text-column, or give an --encoder that knows their "
                   "language");
  }
  if (cut > 0)
    reporter.note(fmt::format("The encoder reads only the start of a long text; {} of these were cut.", cut));
  return embeddings;
}

}  // namespace

Trained train_on_encoder(const FrozenEncoderOptions& options, const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  Reporter& reporter = context.reporter;
  if (quantize::is_static(options.mode)) {
    fail(ErrorCode::Usage,
         "with --encoder, give --quantize int8-dynamic, int4, fp16 or float32; for {}, train in float32 and "
         "run textlite quantize on the result",
         name_of(options.mode));
  }
  const Checkpoint checkpoint(options.encoder, reporter);
  exporter::ExportedModel exported = in_context(checkpoint.name(), [&] {
    return exporter::convert(checkpoint, {.task = Task::FeatureExtraction}, reporter);
  });
  if (exported.manifest.tokenizer.empty())
    fail(ErrorCode::BadInput,
         "{} has no tokenizer; give --encoder a text model, such as sentence-transformers/all-MiniLM-L6-v2",
         checkpoint.name());
  const int64_t head_bytes = quantize_encoder(options, corpus, exported, reporter);

  Trained trained = train_encoder_head(
      exported.file, embed_corpus(exported.file, corpus, options.threads, reporter), head_bytes, context);
  Manifest& manifest = exported.manifest;
  manifest.task = Task::TextClassification;
  manifest.labels = corpus.names;
  manifest.score_function = corpus.multi_label ? ScoreFunction::Sigmoid : ScoreFunction::Softmax;
  manifest.scores_in_graph = true;
  manifest.composes_text = true;
  manifest.similarity = Similarity::Cosine;
  write_manifest(manifest, trained.model);
  mediapipe::add_support(trained.model, options.for_mediapipe);
  return trained;
}

}  // namespace textlite::train
