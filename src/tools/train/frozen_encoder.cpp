#include "tools/train/frozen_encoder.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tasks/session.h"
#include "tools/export/convert.h"
#include "tools/mediapipe/support.h"
#include "tools/quantize/quantization.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {
namespace {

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
  std::vector<Example> examples;
  examples.reserve(corpus.texts.size());
  for (const std::string& text : corpus.texts) examples.push_back({.text = text});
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
  if (!exported.tokenizer)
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
