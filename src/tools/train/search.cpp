#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "tools/train/trainers.h"
#include "tools/train/validation.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {
namespace {

/// The share of the loss that a change must save, and that a file of twice the size must.
constexpr double kWorthChanging = 0.003;
constexpr double kWorthDoubling = 0.006;
/// Losses are compared with this added, so that a task that is solved already buys no size.
constexpr double kNegligibleLoss = 0.02;

constexpr int kFewestEpochs = 3;

/// Fits tables into a file's size.
class SizeBudget {
 public:
  SizeBudget(Target& target, const Objective& objective, int64_t max_bytes,
             mediapipe::AppDescription description = {})
      : target_(target), objective_(objective), max_bytes_(max_bytes), description_(std::move(description)) {}

  /// The size of the file with next to no rows in its tables.
  int64_t least_bytes(const Hyperparameters& settings) {
    constexpr int64_t kAlignmentSlack = 512;
    return file_bytes(settings, features_within(settings, 0)) + kAlignmentSlack;
  }

  int64_t file_bytes(const Hyperparameters& settings, std::shared_ptr<const Features> features) const {
    const NGramClassifier blank = NGramClassifier::blank(std::move(features), settings.fit.width,
                                                         settings.block, objective_.corpus().label_count());
    return static_cast<int64_t>(tflite_size(model_file_of(blank, objective_, description_)));
  }

  /// Null if no file with these settings is small enough.
  std::shared_ptr<const Features> features(const Hyperparameters& settings) {
    if (settings.block > settings.fit.width) return nullptr;
    const int64_t table_bytes = max_bytes_ - least_bytes(settings);
    return table_bytes < 0 ? nullptr : features_within(settings, table_bytes);
  }

  /// Narrows the settings until the tables get at least half of the file, or can be no narrower. Throws,
  /// naming the smallest size, if they do not fit even then.
  Hyperparameters narrowed(Hyperparameters settings, bool may_change_block) {
    while (least_bytes(settings) > max_bytes_ / 2) {
      if (settings.fit.width > 4) {
        settings.fit.width /= 2;
      } else if (may_change_block && settings.block > 1) {
        settings.block = 1;  // its codebook is the smallest
      } else {
        break;
      }
    }
    if (least_bytes(settings) > max_bytes_) {
      fail(ErrorCode::BadInput,
           "no model of these {} labels fits in {} bytes; give a --max-size of at least {}kB, or more for a "
           "good one",
           objective_.corpus().label_count(), max_bytes_, least_bytes(settings) / 1000 + 1);
    }
    return settings;
  }

 private:
  std::shared_ptr<const Features> features_within(const Hyperparameters& settings, int64_t table_bytes) {
    return target_.features({settings.ngrams, table_bytes, settings.fit.width / settings.block,
                             settings.pruned, settings.table_share});
  }

  Target& target_;
  const Objective& objective_;
  int64_t max_bytes_;
  mediapipe::AppDescription description_;
};

/// One choice of hyperparameters, fitted to each fold and validated on the rows that it held out.
struct Trial {
  Hyperparameters settings;
  std::vector<Fitted> fits;
  HeldOut held_out;
  TemperatureScaling calibration;
  int64_t bytes = 0;

  const std::shared_ptr<const Features>& features() const { return fits[0].counts->features; }
};

class Search {
 public:
  Search(Target& target, const SizeLimits& limits, FitContext context)
      : target_(target), limits_(limits), context_(std::move(context)) {}

  Trained run() {
    const Hyperparameters first = budget_.narrowed(usual_settings(), !limits_.block);
    best_ = run_trial(first, budget_.features(first));
    if (best_.held_out.rows.empty()) return refit();
    tune_learning();
    tune_tables();
    if (best_.settings.fit.epochs > kFewestEpochs) tune_length();
    validates_codebooks_ = true;
    validate(best_);
    if (!limits_.block)
      walk([](Hyperparameters& settings, int way) {
        settings.block = std::clamp(way > 0 ? settings.block * 2 : settings.block / 2, 1, 8);
      });
    return refit();
  }

 private:
  Hyperparameters usual_settings() const {
    constexpr size_t kUsualShowings = 80'000;
    const NGramRange ngrams = target_.ranges[target_.usual_range];
    const int32_t labels = corpus_.label_count();
    int32_t width = labels <= 4 ? 4 : labels <= 12 ? 8 : labels <= 40 ? 16 : 32;
    if (ngrams.groups() < 3 && labels > width) width *= 2;
    const auto epochs =
        static_cast<int>(std::clamp<size_t>(kUsualShowings / folds_[0].training.size(), kFewestEpochs, 20));
    return {.ngrams = ngrams,
            .fit = {.width = width, .epochs = epochs},
            .block = limits_.block.value_or(width > 4 ? 2 : 4)};
  }

  void tune_learning() {
    walk([](Hyperparameters& settings, int way) { settings.fit.rate *= way > 0 ? 3 : 1.0F / 3; });
    const std::vector<NGramRange>& ranges = target_.ranges;
    walk([&](Hyperparameters& settings, int way) {
      const auto now = std::ranges::find(ranges, settings.ngrams) - ranges.begin();
      settings.ngrams = ranges[std::clamp<ptrdiff_t>(now - way, 0, std::ssize(ranges) - 1)];
    });
  }

  void tune_tables() {
    // An index costs bytes for every bucket, which only wide rows repay.
    attempt([](Hyperparameters& settings) { settings.pruned = settings.fit.width / settings.block >= 8; });
    if (best_.bytes > limits_.max_bytes * 9 / 10)
      attempt([](Hyperparameters& settings) { settings.fit.width = std::max(settings.fit.width / 2, 4); });
    if (!limits_.is_given) repeat([](Hyperparameters& settings) { settings.table_share /= 3; });
  }

  /// Late, since it makes every later fit slower. More epochs pay only where dropout makes each one new.
  void tune_length() {
    attempt([](Hyperparameters& settings) {
      settings.fit.epochs = settings.fit.epochs * 5 / 2;
      settings.fit.dropout = 0.6F;
    });
  }

  /// Goes one way for as long as that helps, or else the other.
  void walk(FunctionRef<void(Hyperparameters&, int way)> change) {
    if (!repeat([&](Hyperparameters& settings) { change(settings, 1); }))
      repeat([&](Hyperparameters& settings) { change(settings, -1); });
  }

  bool repeat(FunctionRef<void(Hyperparameters&)> change) {
    constexpr int kMaxRepeats = 3;
    int repeats = 0;
    while (repeats < kMaxRepeats && attempt(change)) ++repeats;
    return repeats > 0;
  }

  /// Keeps the changed settings if they are better.
  bool attempt(FunctionRef<void(Hyperparameters&)> change) {
    Hyperparameters settings = best_.settings;
    change(settings);
    if (settings == best_.settings) return false;
    std::shared_ptr<const Features> features = budget_.features(settings);
    if (!features) return false;
    Trial trial = run_trial(settings, features);
    if (!(cost(trial) < cost(best_) - kWorthChanging)) return false;
    best_ = std::move(trial);
    return true;
  }

  double cost(const Trial& trial) const {
    const double size = limits_.is_given ? 0 : kWorthDoubling * std::log2(trial.bytes);
    return std::log(trial.calibration.loss + kNegligibleLoss) + size;
  }

  Trial run_trial(const Hyperparameters& settings, const std::shared_ptr<const Features>& features) {
    const bool same_features = !best_.fits.empty() && settings.ngrams == best_.settings.ngrams &&
                               features->groups() == best_.features()->groups();
    Trial trial{.settings = settings, .bytes = budget_.file_bytes(settings, features)};
    context_.step = fmt::format("Trying settings ({})", ++trials_);
    for (size_t fold = 0; fold < folds_.size(); ++fold) {
      const Rows& rows = folds_[fold].training;
      if (same_features && settings.fit == best_.settings.fit) {
        trial.fits.push_back(best_.fits[fold]);
      } else {
        auto counts =
            same_features ? best_.fits[fold].counts : count_ngrams(features, corpus_, rows, context_.threads);
        trial.fits.push_back(fit(std::move(counts), rows, settings.fit, context_));
      }
    }
    validate(trial);
    return trial;
  }

  void validate(Trial& trial) {
    trial.held_out = {};
    for (size_t fold = 0; fold < folds_.size(); ++fold) {
      context_.reporter.poll();
      const NGramClassifier classifier =
          trial.fits[fold].encode(validates_codebooks_ ? trial.settings.block : 1, context_.threads);
      classifier.predict(corpus_.texts, folds_[fold].held_out, context_.threads, trial.held_out);
    }
    trial.calibration = context_.objective.calibrate(trial.held_out);
  }

  Trained refit() {
    const Stopwatch stopwatch;
    const Rows rows = corpus_.all_rows();
    context_.step = "Fitting all rows";
    NGramClassifier classifier = fit(count_ngrams(best_.features(), corpus_, rows, context_.threads), rows,
                                     best_.settings.fit, context_)
                                     .encode(best_.settings.block, context_.threads);
    best_.calibration.apply(classifier.head);
    const std::vector<float> scores = context_.objective.scores(best_.held_out, best_.calibration);
    Trained trained = {model_file_of(classifier, context_.objective),
                       make_report(corpus_, best_.held_out.rows, scores), best_.settings,
                       stopwatch.seconds()};
    classifier.predict(corpus_.texts, rows_to_check(corpus_), context_.threads, trained.expected);
    return trained;
  }

  Target& target_;
  SizeLimits limits_;
  FitContext context_;
  const Corpus& corpus_ = context_.objective.corpus();
  SizeBudget budget_{target_, context_.objective, limits_.max_bytes};
  std::vector<Fold> folds_ = make_folds(corpus_, context_.seed, context_.reporter);
  Trial best_;
  int trials_ = 0;
  /// Until the block is chosen, tables are judged in 8 bits, which needs no k-means.
  bool validates_codebooks_ = false;
};

}  // namespace

Trained train_classifier(Target& target, const SizeLimits& limits, FitContext context) {
  return Search(target, limits, std::move(context)).run();
}

std::shared_ptr<const Features> features_for_size(Target& target, const Objective& objective,
                                                  const SizeLimits& limits,
                                                  const mediapipe::AppDescription& description,
                                                  Hyperparameters& settings) {
  SizeBudget budget(target, objective, limits.max_bytes, description);
  settings = budget.narrowed(settings, !limits.block);
  return budget.features(settings);
}

}  // namespace textlite::train
