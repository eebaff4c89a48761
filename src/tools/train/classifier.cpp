// Training an n-gram classifier: choosing its kind, fitting all rows, and adding the answer "none".

#include "device/base/error.h"
#include "tools/train/coverage.h"
#include "tools/train/search.h"

namespace textlite::train {
namespace {

/// Between these numbers of labels, the held-out rows decide between embeddings and an index.
constexpr int32_t kFewestIndexedLabels = 200;
constexpr int32_t kMostEmbeddedLabels = 2000;

Candidate best_candidate(const SearchContext& context) {
  const int32_t labels = context.fit.objective.corpus().label_count();
  std::optional<Candidate> index;
  if (labels >= kFewestIndexedLabels && context.limits.block.value_or(1) == 1) index = search_index(context);
  if (index && (labels > kMostEmbeddedLabels || index->held_out.rows.empty())) return std::move(*index);
  Candidate embeddings = search_embeddings(context);
  return std::move(index && index->calibration.loss < embeddings.calibration.loss ? *index : embeddings);
}

void note_cut_texts(const Features& features, const Corpus& corpus, Reporter& reporter) {
  constexpr size_t kNeverCutBytes = 1024;  // the limit is lower only for a corpus of shorter texts
  Encoded encoded;
  int64_t cut = 0;
  size_t limit = 0;
  for (const std::string& text : corpus.texts) {
    if (text.size() <= kNeverCutBytes) continue;
    features.encode(text, encoded);
    cut += encoded.is_cut ? 1 : 0;
    limit = std::max(limit, encoded.characters.size());
  }
  if (cut > 0) {
    reporter.note(
        fmt::format("The model reads about {} characters of a text, and {} of these have more.", limit, cut));
  }
}

}  // namespace

Trained train_classifier(const SizeLimits& limits, const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  CharacterTarget target(corpus, limits.max_bytes, context.threads);
  Answers answers(corpus);
  std::optional<Coverage> coverage;
  if (corpus.none_label) coverage.emplace(corpus, target, limits.max_bytes);
  const FileParts parts{answers, coverage ? &*coverage : nullptr};
  const std::vector<Fold> folds = make_folds(corpus, context.seed, context.reporter);
  Candidate best = best_candidate({target, limits, parts, folds, context});
  best.calibration.apply(best.held_out.logits);
  if (coverage) {
    for (const Fold& fold : narrowed_folds(folds)) {
      context.reporter.poll();
      coverage->learn(fold.training);
      coverage->measure(answers, fold.held_out.size(), best.held_out);
    }
    answers.set_threshold(best.held_out, Coverage::kBounds);
  }

  const Stopwatch stopwatch;
  const std::unique_ptr<NGramModel> model = best.fit(corpus.all_rows());
  model->rescale(best.calibration);
  HeldOut checked;
  model->predict(corpus.texts, rows_to_check(corpus), context.threads, checked);
  if (coverage) {
    coverage->learn(corpus.all_rows());
    coverage->measure(answers, checked.rows.size(), checked);
  }
  note_cut_texts(*model->features, corpus, context.reporter);
  return {model_file_of(*model, parts), make_report(corpus, answers.scores(best.held_out)), best.settings,
          stopwatch.seconds(), answers.scores(checked)};
}

std::optional<double> measure_ngrams(const std::vector<Fold>& folds, std::optional<int64_t> max_bytes,
                                     const FitContext& context) {
  const Corpus& corpus = context.objective.corpus();
  if (corpus.none_label) return std::nullopt;  // its threshold would need a model of its own
  const SizeLimits limits{std::min(max_bytes.value_or(kUsualMaxBytes), kUsualMaxBytes)};
  const Answers answers(corpus);
  try {
    CharacterTarget target(corpus, limits.max_bytes, context.threads);
    Candidate best = best_candidate({target, limits, {answers, nullptr}, folds, context});
    best.calibration.apply(best.held_out.logits);
    return make_report(corpus, answers.scores(best.held_out)).value;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace textlite::train
