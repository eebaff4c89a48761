// A word's n-grams are summed, and a linear layer gives a logit for each class of its script.

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/base/os.h"
#include "device/base/short_vector.h"
#include "device/kernels/kernel_table.h"
#include "tools/languages/tables.h"
#include "tools/train/coded_table.h"

namespace textlite::languages {
namespace {

using train::Random;

constexpr float kRowRate = 0.17F;
constexpr float kFirstSquares = 4.0F;
constexpr float kWeightRate = 0.001F;
constexpr float kHiddenShare = 0.1F;
/// A sum of squares that stops AdaGrad.
constexpr float kFrozen = std::numeric_limits<float>::infinity();
/// Classes with a smaller error are not worth a step.
constexpr float kLeastError = 2e-3F;

bool is_prime(int32_t number) {
  for (int32_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

/// Single letters have a row each, and the longer n-grams share the rest.
int32_t lay_out_rows(int64_t rows, WordTables& tables) {
  constexpr int32_t kFewestRowsOfALength = 11;
  std::vector<int32_t> sizes = {tables.code_scripts.shape[0]};
  std::vector<int32_t> offsets = {0};
  for (const double share : {0.06, 0.2, 0.37, 0.37}) {
    auto size =
        std::max(static_cast<int32_t>(share * static_cast<double>(rows - sizes[0])), kFewestRowsOfALength);
    while (!is_prime(size)) --size;
    offsets.push_back(offsets.back() + sizes.back());
    sizes.push_back(size);
  }
  tables.factors = table_of<int32_t>({1, 40'507, 62'989, 51'287, 57'731});
  tables.sizes = table_of(sizes);
  tables.offsets = table_of(offsets);
  return offsets.back() + sizes.back();
}

class WordNetwork {
 public:
  WordNetwork(const TrainingWords& vocabulary, int32_t rows, int32_t width, Random& random)
      : width_(width),
        pages_(allocate_large_pages(sizeof(float) * rows * width)),
        rows_(reinterpret_cast<float*>(pages_.get()), size_t{1} * rows * width),
        squares_(rows, kFirstSquares),
        rates_(rows),
        weights_(vocabulary.classes.size() * width),
        bias_(vocabulary.classes.size()),
        sum_(width),
        step_(width),
        errors_(vocabulary.classes.size()) {
    if (!pages_) throw std::bad_alloc();
    const float range = 3.0F / std::sqrt(static_cast<float>(width));
    for (float& weight : weights_) weight = range * (2 * random.fraction() - 1);
    for (const WordClass& each : vocabulary.classes) rivals_.push_back(vocabulary.classes_of(each.script));
  }

  void prefetch_rows(std::span<const int32_t> ids) const {
    constexpr int32_t kFloatsInLine = 16;
    for (const int32_t id : ids) {
      for (int32_t i = 0; i < width_; i += kFloatsInLine) prefetch(&rows_[size_t{1} * id * width_ + i]);
      prefetch(&squares_[id]);
    }
  }

  /// One step of cross-entropy towards the word's shares of its classes; AdaGrad for the rows.
  void learn(std::span<const WordUse> word, std::span<const int32_t> ids, float scale, float pace) {
    const kernels::KernelTable& isa = kernels::active_kernels();
    const kernels::ElementwiseKernels& kernels = isa.elementwise;
    const kernels::ChosenRows chosen{rows_.data(), width_, ids.data(), static_cast<int>(ids.size())};
    isa.learning.sum_rows(chosen, sum_.data());
    const auto [first, end] = rivals_[word[0].word_class];
    for (size_t i = first; i < end; ++i)
      errors_[i] = bias_[i] + scale * kernels.dot(&weights_[i * width_], sum_.data(), width_);
    kernels.softmax(&errors_[first], 1, &errors_[first], end - first);
    float weight = 0;
    for (const WordUse& each : word) weight += each.weight;
    for (const WordUse& each : word) errors_[each.word_class] -= each.weight / weight;

    std::ranges::fill(step_, 0.0F);
    for (size_t i = first; i < end; ++i) {
      if (std::abs(errors_[i]) < kLeastError) continue;
      kernels.add_scaled(&weights_[i * width_], -errors_[i] * scale, step_.data(), width_);
      kernels.add_scaled(sum_.data(), -errors_[i] * scale * pace * kWeightRate, &weights_[i * width_],
                         width_);
      bias_[i] -= errors_[i] * pace * kWeightRate;
    }
    const float square = kernels.dot(step_.data(), step_.data(), width_);
    if (square == 0) return;
    for (const int32_t id : ids) rates_[id] = pace * kRowRate / std::sqrt(squares_[id] += square);
    isa.learning.add_to_rows(chosen, rates_.data(), step_.data());
  }

  /// What a script's classes have in common changes no score. Skipped errors make it grow, and it then
  /// swamps the rows' steps.
  void centre_weights() {
    for (size_t first = 0, end = 0; first < rivals_.size(); first = end) {
      end = rivals_[first].second;
      for (int32_t column = 0; column < width_; ++column) {
        float sum = 0;
        for (size_t i = first; i < end; ++i) sum += weights_[i * width_ + column];
        for (size_t i = first; i < end; ++i)
          weights_[i * width_ + column] -= sum / static_cast<float>(end - first);
      }
    }
  }

  /// Rounds this share of the rows, the most used first, to a codebook's entries for good. The other rows and
  /// the layer then learn to make up for that.
  void freeze(float share, int32_t block, ThreadPool& threads) {
    std::vector<float> uses = io::transformed(squares_, [](float square) { return square - kFirstSquares; });
    std::vector<float> ranked = uses;
    const auto last = ranked.begin() + static_cast<ptrdiff_t>(share * static_cast<float>(ranked.size() - 1));
    std::ranges::nth_element(ranked, last, std::greater());
    if (coded_.codes.empty()) coded_ = train::encode_table(rows_, width_, block, uses, threads);
    for (float& each : uses) each = each >= *last && each != kFrozen ? each : 0;
    train::encode_rows(rows_, uses, threads, coded_);
    for (int32_t row = 0; row < std::ssize(uses); ++row) {
      if (uses[row] == 0) continue;
      squares_[row] = kFrozen;
      for (size_t i = size_t{1} * row * width_; i < (row + size_t{1}) * width_; ++i)
        rows_[i] = coded_.codebook[coded_.codes[i / block] * block + i % block];
    }
  }

  void store(WordTables& tables) {
    tables.codes = table_of(std::move(coded_.codes), coded_.codes_per_row());
    tables.codebook = table_of(std::move(coded_.codebook), coded_.block);
    tables.weights = table_of(weights_, width_);
    tables.bias = table_of(bias_);
  }

 private:
  int32_t width_;
  LargePages pages_;
  std::span<float> rows_;
  train::CodedTable coded_;
  std::vector<float> squares_;
  std::vector<float> rates_;
  std::vector<float> weights_;
  std::vector<float> bias_;
  /// For each class: the classes of its script.
  std::vector<std::pair<size_t, size_t>> rivals_;
  std::vector<float> sum_;
  std::vector<float> step_;
  std::vector<float> errors_;
};

/// About as many words as there are, each in proportion to its weight, shuffled.
std::vector<std::span<const WordUse>> draw_epoch(const TrainingWords& vocabulary, Random& random) {
  double total = 0;
  for (const WordUse& each : vocabulary.occurrences) total += each.weight;
  const double showings = static_cast<double>(vocabulary.words()) / total;
  std::vector<std::span<const WordUse>> epoch;
  for (size_t word = 0; word < vocabulary.words(); ++word) {
    double weight = 0;
    for (const WordUse& each : vocabulary.occurrences_of(word)) weight += each.weight;
    epoch.insert(epoch.end(), static_cast<size_t>(weight * showings + random.fraction()),
                 vocabulary.occurrences_of(word));
  }
  random.shuffle(epoch);
  return epoch;
}

}  // namespace

void fill_network_tables(const TrainingWords& vocabulary, std::span<const uint16_t> codes,
                         const NetworkPlan& plan, Random& random, ThreadPool& threads, Reporter& reporter,
                         WordTables& tables) {
  constexpr size_t kWordsInReport = 1 << 16;
  constexpr size_t kLookAhead = 4;
  WordNetwork network(vocabulary, lay_out_rows(plan.rows, tables), plan.width, random);
  const uint64_t total = uint64_t{1} * plan.epochs * vocabulary.words();
  uint64_t done = 0;
  // When to freeze rows, as a share of the training, and how many by then. Eight bits lose nothing.
  std::vector<std::pair<float, float>> stages = {{0.95F, 1}, {0.85F, 0.5F}, {0.75F, 0.2F}, {0.65F, 0.05F}};
  if (plan.block == 1) stages.clear();
  std::array<langid::HashedWord, 2> hashed;
  for (int32_t round = 0; round < plan.epochs && total > 0; ++round) {
    const auto epoch = draw_epoch(vocabulary, random);
    // A word's rows come from memory while the one before is learnt.
    for (size_t i = 0; i <= epoch.size(); ++i, ++done) {
      if (i + 2 * kLookAhead < epoch.size()) {
        prefetch(epoch[i + 2 * kLookAhead].data());
        prefetch(&codes[epoch[i + kLookAhead][0].first_letter]);
      }
      if (i < epoch.size()) {
        hashed[i % 2].hash(codes.subspan(epoch[i][0].first_letter, epoch[i][0].length), tables);
        std::erase_if(hashed[i % 2].rows, [&](int32_t) { return random.chance(kHiddenShare); });
        network.prefetch_rows(hashed[i % 2].rows);
      }
      if (i == 0) continue;
      const float scale =
          1 / (std::sqrt(static_cast<float>(epoch[i - 1][0].length + 1)) * (1 - kHiddenShare));
      const float pace = std::max(1 - static_cast<float>(done) / static_cast<float>(total), 0.0F);
      network.learn(epoch[i - 1], hashed[(i - 1) % 2].rows, scale, pace);
      if (!stages.empty() && 1 - pace >= stages.back().first) {
        network.freeze(stages.back().second, plan.block, threads);
        stages.pop_back();
      }
      if (done % kWordsInReport == 0) network.centre_weights();
      if (done % kWordsInReport == 0 && done < total) reporter.progress("Fitting", done, total);
    }
  }
  if (total >= kWordsInReport) reporter.progress("Fitting", total, total);
  network.freeze(1, plan.block, threads);
  network.store(tables);
}

}  // namespace textlite::languages
