#include <algorithm>

#include "device/base/error.h"
#include "device/tokenize/normal_forms.h"
#include "tools/train/snippets.h"
#include "tools/train/stopwatch.h"
#include "tools/train/trainers.h"

namespace textlite::train {
namespace {

constexpr char kNoLanguage[] = "und";
/// Below this score, the best language is more a guess than an answer.
constexpr float kLanguageThreshold = 0.2F;
constexpr Hyperparameters kLanguageHyperparameters = {
    .ngrams = {1, 5}, .fit = {.width = 16, .epochs = 24, .rate = 0.3F}, .block = 2};
constexpr size_t kRowsForOneHeldOut = 50;

/// Adds a label as large as the mean language, and returns its first row.
uint32_t add_noise_rows(Corpus& corpus, const Snippets& snippets, Random& random) {
  const auto first_row = static_cast<uint32_t>(corpus.texts.size());
  const size_t count = std::max<size_t>(corpus.texts.size() / corpus.names.size(), 100);
  const auto label =
      static_cast<int32_t>(std::ranges::find(corpus.names, kNoLanguage) - corpus.names.begin());
  if (label == corpus.label_count()) corpus.names.emplace_back(kNoLanguage);
  for (size_t i = 0; i < count; ++i) {
    std::string noise;
    snippets.write_noise(random, noise);
    corpus.texts.push_back(tokenize::to_nfc(noise));  // as the other rows are
    corpus.labels.push_back({label});
  }
  return first_row;
}

}  // namespace

Trained train_language_identifier(Corpus& corpus, const SizeLimits& limits, ThreadPool& threads,
                                  uint64_t seed, Reporter& reporter) {
  if (corpus.multi_label) fail(ErrorCode::BadInput, "to identify languages, give each row exactly one");
  const Snippets snippets(corpus);
  Random random(seed);
  const uint32_t first_noise_row = add_noise_rows(corpus, snippets, random);
  const Objective objective(corpus, Objective::Priors::Equal);
  const auto vary = [&](uint32_t row, Random& dice, std::string& text) {
    row < first_noise_row ? snippets.write_snippet(row, dice, text) : snippets.write_noise(dice, text);
  };

  // So few rows are held out that a second fit with them would gain nothing.
  Rows training;
  Rows held_out;
  std::vector<size_t> seen(corpus.names.size());
  for (const uint32_t row : corpus.all_rows()) {
    (++seen[corpus.labels[row][0]] % kRowsForOneHeldOut == 0 ? held_out : training).push_back(row);
  }

  const mediapipe::AppDescription description = {.score_threshold = kLanguageThreshold,
                                                 .name = "Language identifier"};
  const std::unique_ptr<Target> target = character_target(corpus, threads, reporter);
  SizeBudget budget(*target, objective, limits.max_bytes, description);
  Hyperparameters settings = kLanguageHyperparameters;
  settings.block = limits.block.value_or(settings.block);
  settings = budget.narrowed(settings, !limits.block);

  const Stopwatch stopwatch;
  const auto counts =
      std::make_shared<NGramCounts>(count_ngrams(budget.features(settings), corpus, training, threads));
  NGramClassifier classifier =
      fit(counts, training, settings.fit, {objective, threads, reporter, seed, "Fitting", vary})
          .encode(settings.block, threads);
  const double seconds = stopwatch.seconds();

  std::vector<std::string> held_out_snippets(corpus.texts.size());
  for (const uint32_t row : held_out) vary(row, random, held_out_snippets[row]);
  HeldOut on_snippets;
  classifier.predict(held_out_snippets, held_out, threads, on_snippets);
  const TemperatureScaling calibration = objective.calibrate(on_snippets);

  std::erase_if(held_out, [&](uint32_t row) { return row >= first_noise_row; });
  HeldOut on_rows;
  classifier.predict(corpus.texts, held_out, threads, on_rows);
  calibration.apply(classifier.head);
  Trained trained = {model_file_of(classifier, objective, description),
                     make_report(corpus, held_out, objective.scores(on_rows, calibration)), settings,
                     seconds};
  classifier.predict(corpus.texts, rows_to_check(corpus), threads, trained.expected);
  return trained;
}

}  // namespace textlite::train
