#include "tools/train/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/base/error.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {
namespace {

/// The share of the loss that a change must save, over the root of the number of held-out rows: on few rows,
/// a small gain is more often chance.
constexpr double kWorthChanging = 0.25;
/// The share that a file of twice the size must save. Sizes are compared with the second added.
constexpr double kWorthDoubling = 0.006;
constexpr int64_t kNegligibleBytes = 50'000;
/// The further share for each megabyte past the first.
constexpr double kWorthMegabyte = 0.015;
/// Losses are compared with this added, so that a task that is solved already buys no size.
constexpr double kNegligibleLoss = 0.02;

constexpr int kFewestEpochs = 3;

/// From short n-grams to long ones.
constexpr NGramRange kRanges[] = {{1, 2}, {1, 3}, {1, 4}, {2, 5}, {3, 6}, {4, 7}};

/// Of a larger corpus, the search fits a sample until only the tables' size is left to choose.
constexpr int64_t kMostSearchedBytes = 6'500'000;
/// The search stops after reading so many n-grams for each row, which only long texts lead to.
constexpr int64_t kReadsForOneRow = 500'000;

/// Fits tables into a file's size.
class SizeBudget {
 public:
  SizeBudget(CharacterTarget& target, const Objective& objective, int64_t max_bytes, const FileParts& parts)
      : target_(target), objective_(objective), max_bytes_(max_bytes), parts_(parts) {}

  /// The size of the file with next to no rows in its tables.
  int64_t least_bytes(const Hyperparameters& settings) {
    constexpr int64_t kAlignmentSlack = 512;
    return file_bytes(settings, features_within(settings, 0)) + kAlignmentSlack;
  }

  int64_t file_bytes(const Hyperparameters& settings, std::shared_ptr<const Features> features) const {
    const NGramClassifier blank = NGramClassifier::blank(std::move(features), settings.fit.width,
                                                         settings.block, objective_.corpus().label_count());
    return static_cast<int64_t>(tflite_size(model_file_of(blank, parts_)));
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

  CharacterTarget& target_;
  const Objective& objective_;
  int64_t max_bytes_;
  const FileParts& parts_;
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
  explicit Search(const SearchContext& search)
      : target_(search.target),
        limits_(search.limits),
        context_(search.fit),
        budget_(target_, context_.objective, limits_.max_bytes, search.parts),
        whole_folds_(search.folds),
        folds_(search.folds) {
    // The rows of a sample are many, so there is only one fold to sample.
    folds_[0].training = corpus_.sample_of(folds_[0].training, kMostSearchedBytes);
  }

  Candidate run() {
    const Hyperparameters first = budget_.narrowed(usual_settings(), !limits_.block);
    best_ = run_trial(first, budget_.features(first));
    if (best_.held_out.rows.empty()) return result();
    tune_learning();
    tune_rows();
    if (folds_[0].training.size() < whole_folds_[0].training.size()) {
      folds_ = whole_folds_;
      const Trial on_sample = std::exchange(best_, {});
      best_ = run_trial(on_sample.settings, on_sample.features());
    }
    // Each size takes a fit of all rows, and a corpus this large has a use for the largest.
    if (!limits_.is_given && training_bytes() <= 2 * kMostSearchedBytes)
      repeat([](Hyperparameters& settings) { settings.table_share /= 3; });
    if (best_.settings.fit.epochs > kFewestEpochs) tune_length();
    validates_codebooks_ = true;
    validate(best_);
    if (!limits_.block)
      walk([](Hyperparameters& settings, int way) {
        settings.block = std::clamp(way > 0 ? settings.block * 2 : settings.block / 2, 1, 8);
      });
    return result();
  }

 private:
  int64_t training_bytes() const {
    int64_t bytes = 0;
    for (const Fold& fold : folds_) bytes += corpus_.bytes_of(fold.training);
    return bytes;
  }

  Hyperparameters usual_settings() const {
    constexpr int64_t kUsualShowings = 80'000;
    constexpr int64_t kSmallCorpusBytes = 100'000;
    constexpr int64_t kMostShownBytes = 12'000'000;
    const int32_t labels = corpus_.label_count();
    const NGramRange ngrams = kRanges[target_.alphabet->is_syllabic ? 1 : labels > 20 ? 3 : 4];
    int32_t width = labels <= 4 ? 4 : labels <= 12 ? 8 : labels <= 40 ? 16 : 32;
    const int64_t wanted =
        std::clamp<int64_t>(kUsualShowings / std::ssize(folds_[0].training), kFewestEpochs, 20);
    const int64_t epochs = std::clamp<int64_t>(kMostShownBytes / training_bytes(), kFewestEpochs, wanted);
    // Long texts get fewer epochs, and take longer steps to come as far.
    const float rate = FitSettings().rate * static_cast<float>(wanted) / static_cast<float>(epochs);
    return {.ngrams = ngrams,
            .fit = {.width = width, .epochs = static_cast<int>(epochs), .rate = rate},
            .block = limits_.block.value_or(
                width > 4 || corpus_.bytes_of(folds_[0].training) < kSmallCorpusBytes ? 2 : 4)};
  }

  void tune_learning() {
    walk([](Hyperparameters& settings, int way) { settings.fit.rate *= way > 0 ? 3 : 1.0F / 3; });
    walk([](Hyperparameters& settings, int way) {
      const auto now = std::ranges::find(kRanges, settings.ngrams) - kRanges;
      settings.ngrams = kRanges[std::clamp<ptrdiff_t>(now - way, 0, std::ssize(kRanges) - 1)];
    });
  }

  void tune_rows() {
    // An index costs bytes for every bucket, which only wide rows repay.
    attempt([](Hyperparameters& settings) { settings.pruned = settings.fit.width / settings.block >= 8; });
    if (best_.bytes > limits_.max_bytes * 9 / 10)
      attempt([](Hyperparameters& settings) { settings.fit.width = std::max(settings.fit.width / 2, 4); });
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
    if (settings == best_.settings || !can_afford(settings)) return false;
    std::shared_ptr<const Features> features = budget_.features(settings);
    if (!features) return false;
    Trial trial = run_trial(settings, features);
    const double margin = kWorthChanging / std::sqrt(static_cast<double>(trial.held_out.rows.size()));
    if (!(cost(trial) < cost(best_) - margin)) return false;
    best_ = std::move(trial);
    return true;
  }

  int64_t reads_for(const Hyperparameters& settings) const {
    constexpr int64_t kReadsForOneCode = 20;
    if (validates_codebooks_) return kReadsForOneCode * best_.bytes * std::ssize(folds_);  // with no new fit
    return (settings.fit.epochs + 1) * training_bytes() * settings.ngrams.groups();
  }

  /// By counted work and not by the clock, so that the model does not depend on the machine.
  bool can_afford(const Hyperparameters& settings) const {
    constexpr int64_t kFewestCountedRows = 300;
    return reads_ + reads_for(settings) <=
           kReadsForOneRow * std::max<int64_t>(std::ssize(corpus_.texts), kFewestCountedRows);
  }

  double cost(const Trial& trial) const {
    const double megabytes = static_cast<double>(trial.bytes) / 1e6;
    const double size = limits_.is_given ? 0
                                         : kWorthDoubling * std::log2(trial.bytes + kNegligibleBytes) +
                                               kWorthMegabyte * std::max(megabytes - 1, 0.0);
    return std::log(trial.calibration.loss + kNegligibleLoss) + size;
  }

  Trial run_trial(const Hyperparameters& settings, const std::shared_ptr<const Features>& features) {
    const bool same_features = !best_.fits.empty() && settings.ngrams == best_.settings.ngrams &&
                               features->groups() == best_.features()->groups();
    Trial trial{.settings = settings, .bytes = budget_.file_bytes(settings, features)};
    context_.step = fmt::format("Trying settings ({})", ++trials_);
    reads_ += reads_for(settings);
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

  Candidate result() {
    context_.step = "Fitting all rows";
    const auto refit = [features = best_.features(), settings = best_.settings,
                        context = context_](const Rows& rows) {
      const auto counts = count_ngrams(features, context.objective.corpus(), rows, context.threads);
      return std::make_unique<NGramClassifier>(
          fit(counts, rows, settings.fit, context).encode(settings.block, context.threads));
    };
    return {best_.settings, std::move(best_.held_out), best_.calibration, refit};
  }

  CharacterTarget& target_;
  SizeLimits limits_;
  FitContext context_;
  const Corpus& corpus_ = context_.objective.corpus();
  SizeBudget budget_;
  const std::vector<Fold>& whole_folds_;
  std::vector<Fold> folds_;
  Trial best_;
  int trials_ = 0;
  int64_t reads_ = 0;
  /// Until the block is chosen, tables are judged in 8 bits, which needs no k-means.
  bool validates_codebooks_ = false;
};

}  // namespace

Candidate search_embeddings(const SearchContext& context) { return Search(context).run(); }

}  // namespace textlite::train
