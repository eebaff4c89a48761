// A classifier that is a head on an encoder's embeddings, with the encoder frozen or tuned first.

#include <algorithm>

#include "device/base/error.h"
#include "device/tasks/session.h"
#include "tools/mediapipe/support.h"
#include "tools/train/encoder_graph.h"
#include "tools/train/trainers.h"

namespace textlite::train {
namespace {

using quantize::Mode;

/// What a file gains beside the head's weights.
int64_t bytes_around_head(const Corpus& corpus) {
  int64_t bytes = corpus.none_label ? 8192 : 2048;
  for (const std::string& name : corpus.answers()) bytes += 2 * std::ssize(name) + 16;
  for (const std::string& name : corpus.columns.texts) bytes += std::ssize(name) + 16;
  return bytes;
}

std::vector<float> embed_corpus(Session& session, const Corpus& corpus, bool tells_of_cuts,
                                Reporter& reporter) {
  const auto examples = io::transformed(corpus.texts, [](const auto& text) { return Example{.text = text}; });
  std::vector<float> embeddings;
  uint64_t cut = 0;
  bool all_equal = true;
  session.predict_each(examples, {}, [&](size_t index, Prediction&& prediction) {
    embeddings.insert(embeddings.end(), prediction.embedding.begin(), prediction.embedding.end());
    all_equal &= std::equal(prediction.embedding.begin(), prediction.embedding.end(), embeddings.begin());
    cut += prediction.truncated;
    reporter.progress("Encoding the texts", index + 1, examples.size());
  });
  if (all_equal && examples.size() > 1) {
    fail(ErrorCode::BadInput, "the encoder finds all the texts equal, {}",
         cut > 0 ? "since it reads only the start of a long text; remove the opening that they share, or "
                   "leave out --encoder"
                 : "so there is nothing to learn; check --text-column, or give an --encoder that knows their "
                   "language");
  }
  if (cut > 0 && tells_of_cuts)
    reporter.note(fmt::format("The encoder reads only the start of a long text; {} of these were cut.", cut));
  return embeddings;
}

/// Makes classifiers of one encoder's versions. A head is fitted to the quantized encoder, and measured with
/// it.
class HeadFitter {
 public:
  HeadFitter(const EncoderOptions& options, const FitContext& context)
      : options_(options), context_(context), corpus_(context.objective.corpus()) {}

  /// The bytes that are left for the head.
  int64_t room_beside(const ModelFile& encoder) const {
    if (!options_.max_bytes) return INT64_MAX;
    return *options_.max_bytes - size_when_finished(encoder, options_) - bytes_around_head(corpus_);
  }

  Embeddings embed(const Encoder& encoder) {
    Session session(Model(encoder.file), options_.threads);
    Vectors junk{encoder.embedding().shape[1]};
    for (const std::string& text : corpus_.none_label ? junk_texts(corpus_) : std::vector<std::string>())
      std::ranges::copy(session.predict({.text = text}).embedding, std::back_inserter(junk.values));
    return {{junk.width, embed_corpus(session, corpus_, std::exchange(is_first_, false), context_.reporter)},
            std::move(junk)};
  }

  /// `trial`, if it is given, comes from a version that has not seen the folds' held-out rows.
  Trained fit(Encoder encoder, const std::vector<Fold>& folds, const std::optional<Embeddings>& trial = {}) {
    const Embeddings embeddings = embed(encoder);
    TrainedHead trained = train_head(embeddings, trial ? *trial : embeddings, folds,
                                     {room_beside(encoder.file), encoder.is_quantized()}, context_);
    append_head(trained.head, encoder.file);
    trained.head.answers.describe(encoder.manifest);
    encoder.manifest.composes_text = true;
    encoder.manifest.similarity = Similarity::Cosine;
    write_manifest(encoder.manifest, encoder.file);
    mediapipe::add_support(encoder.file, options_.for_mediapipe);
    return {std::move(encoder.file), std::move(trained.report), std::nullopt, trained.fit_seconds,
            std::move(trained.expected)};
  }

 private:
  const EncoderOptions& options_;
  const FitContext& context_;
  const Corpus& corpus_;
  bool is_first_ = true;
};

Trained train_frozen(const Encoder& encoder, const EncoderOptions& options, const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  const int64_t least_head = least_head_bytes(corpus, encoder.embedding().shape[1]);
  std::vector<Mode> modes = {options.mode};
  if (options.mode == Mode::Auto) modes = {Mode::Int8Dynamic, Mode::Int4};
  if (encoder.is_quantized()) modes = {Mode::None};
  HeadFitter fitter(options, context);
  int64_t room = 0;
  for (const Mode mode : modes) {
    ModelFile file = quantized_encoder(encoder.file, mode, {}, options.threads, context.reporter);
    room = fitter.room_beside(file);
    if (room >= least_head)
      return fitter.fit({std::move(file), encoder.manifest},
                        make_folds(corpus, context.seed, context.reporter));
  }
  const int64_t given = options.max_bytes.value_or(0);
  fail(ErrorCode::BadInput,
       "a model on {} does not fit in {} bytes; give a --max-size of at least {}kB, or leave out --encoder",
       options.encoder.name, given, (given - room + least_head) / 1000 + 1);
}

Trained train_tuned(Encoder encoder, const Fold& fold, const EncoderOptions& options,
                    const TuningOptions& tuning, const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  Reporter& reporter = context.reporter;
  const std::vector<Fold> folds = {fold};
  const bool tunes_again = leaves_out_much(fold, corpus);
  const EncoderSize size = shrink_encoder(
      encoder, options, texts_of(corpus, tunes_again ? corpus.all_rows() : fold.training),
      least_head_bytes(corpus, encoder.embedding().shape[1]) + bytes_around_head(corpus), reporter);

  // The head that tuning learns with is not kept.
  ModelFile learner = encoder.file;
  append_tuning_head(context.objective.starting_bias(), learner);
  const Preprocessor preprocessor(encoder.file);
  tune::TuningData data{.loss = corpus.multi_label ? tune::Loss::Sigmoid : tune::Loss::Softmax,
                        .training = fold.training,
                        .held_out = fold.held_out};
  data.sample = [&](uint32_t row) {
    const bool has_mates = !corpus.multi_label && !corpus.is_none(row);
    return tune::TrainingSample{std::move(preprocessor.feeds({.text = corpus.texts[row]})[0].tensors),
                                targets_of(corpus, row), has_mates ? corpus.labels[row][0] : -1};
  };
  const bool may_pair = !corpus.multi_label;
  EncoderTuner tuner(learner.graphs[0], std::move(data), may_pair, {options, tuning, size, context});
  const auto version = [&](const Graph& tuned) {
    return Encoder{tuner.quantized(encoder.file, tuned), encoder.manifest};
  };

  HeadFitter fitter(options, context);
  Trained frozen = fitter.fit(version(learner.graphs[0]), folds);
  Trained tuned;
  if (tunes_again) {
    const Embeddings trial = fitter.embed(version(tuner.tune()));
    tuned = fitter.fit(version(tuner.tune_again(corpus.all_rows())), folds, trial);
  } else {
    tuned = fitter.fit(version(tuner.tune()), folds);
  }

  TuningSummary summary = tuner.summary();
  summary.tuned_value = tuned.report.value;
  summary.frozen_value = frozen.report.value;
  summary.is_kept = tuned.report.value >= frozen.report.value;
  if (!summary.is_kept)
    reporter.note("Tuning did worse on the held-out rows, so the encoder stays as it was.");
  Trained best = std::move(summary.is_kept ? tuned : frozen);
  summary.ngram_value = measure_ngrams(folds, options.max_bytes, context);
  if (summary.ngram_value >= best.report.value) {
    reporter.note(
        fmt::format("An n-gram model does as well on the {} held-out rows, and is far smaller; for one, "
                    "leave out --encoder.",
                    best.report.rows));
  }
  best.tuning = summary;
  return best;
}

}  // namespace

Trained train_on_encoder(const EncoderOptions& options, const std::optional<TuningOptions>& tuning,
                         const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  Reporter& reporter = context.reporter;
  Encoder encoder = open_encoder(options, reporter);
  if (corpus.column_count() > 1 && !pool_by_column(corpus.column_count(), encoder.file, encoder.manifest))
    reporter.warn("this encoder cannot keep the columns apart, so it reads them as one text");
  if (tuning && encoder.is_quantized()) {
    reporter.warn(
        fmt::format("{} is quantized, so it stays frozen; to tune it, give its checkpoint or a float32 file, "
                    "or else give --frozen",
                    options.encoder.name));
  } else if (tuning) {
    const Fold fold = make_tuning_fold(corpus, context.seed, reporter);
    if (!fold.held_out.empty()) return train_tuned(std::move(encoder), fold, options, *tuning, context);
    reporter.note(
        "With one text a label nothing could show whether tuning helps, so the encoder stays frozen.");
  }
  return train_frozen(encoder, options, context);
}

}  // namespace textlite::train
