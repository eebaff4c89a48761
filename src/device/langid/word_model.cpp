#include "device/langid/word_model.h"

#include <algorithm>
#include <cmath>

#include "device/base/short_vector.h"
#include "device/kernels/elementwise.h"

namespace textlite::langid {
namespace {

float only_value(const Tensor& tensor) { return tensor.data.as<float>()[0]; }

/// Shortens each run of three or more equal codes to `kept`.
std::vector<uint16_t> unstretched(std::span<const uint16_t> codes, size_t kept) {
  std::vector<uint16_t> shorter;
  for (size_t start = 0, end = 0; start < codes.size(); start = end) {
    while (end < codes.size() && codes[end] == codes[start]) ++end;
    shorter.insert(shorter.end(), end - start > 2 ? kept : end - start, codes[start]);
  }
  return shorter;
}

}  // namespace

WordModel::WordModel(WordTables tables)
    : tables_(std::move(tables)),
      letters_(tables_),
      rows_(tables_.codes.data.view(), tables_.codes.shape[1], tables_.codebook.data.as<float>(),
            tables_.codebook.shape[1]),
      sum_(rows_.columns()),
      probabilities_(priors().size()),
      evidence_(priors().size()) {
  const auto scripts = tables_.class_scripts.data.as<int32_t>();
  for (int32_t script = 0; script <= scripts.back() + 1; ++script)
    first_classes_.push_back(
        static_cast<int32_t>(std::ranges::lower_bound(scripts, script) - scripts.begin()));
}

std::span<const float> WordModel::classify(std::span<const uint16_t> codes, int32_t script, bool is_alone) {
  const int32_t first = first_classes_[script];
  const std::span logits(probabilities_.data(), first_classes_[script + 1] - first);
  logits[0] = 1;
  if (logits.size() == 1) return logits;

  hashed_.hash(codes, tables_);
  const size_t slots = tables_.lexicon_keys.shape[1];
  const size_t first_slot = hashed_.bucket(tables_.lexicon_keys.shape[0]) * slots;
  const auto keys = tables_.lexicon_keys.data.as<int16_t>().subspan(first_slot, slots);
  prefetch(keys.data());
  rows_.sum_of_rows(hashed_.rows, sum_.data());

  const kernels::ElementwiseKernels& kernels = kernels::elementwise();
  const float scale = 1 / std::sqrt(static_cast<float>(codes.size() + 1));
  const auto weights = tables_.weights.data.as<float>();
  const auto bias = tables_.bias.data.as<float>();
  for (size_t i = 0; i < logits.size(); ++i)
    logits[i] =
        bias[first + i] + scale * kernels.dot(&weights[(first + i) * sum_.size()], sum_.data(), sum_.size());
  for (size_t slot = 0; slot < slots; ++slot) {
    const auto level = static_cast<uint32_t>(keys[slot] - hashed_.first_key());
    if (level >= (is_alone ? kBoostLevels : kBoostLevels / 2)) continue;
    const auto own = static_cast<size_t>(tables_.lexicon_classes.data.view()[first_slot + slot] - first);
    if (own < logits.size()) logits[own] += tables_.boosts.data.as<float>()[level];
  }
  kernels.softmax(logits.data(), 1, logits.data(), logits.size());
  return logits;
}

int32_t WordModel::commonest_script() const {
  const auto scripts = tables_.code_scripts.data.view();
  const int32_t unknown = static_cast<int32_t>(first_classes_.size()) - 2;
  const auto script_of = [&](uint16_t code) { return std::min<int32_t>(scripts[code], unknown); };
  const int32_t first = script_of(codes_[0]);
  if (std::ranges::all_of(codes_, [&](uint16_t code) { return script_of(code) == first; })) return first;
  std::vector<size_t> votes(unknown + 1);
  for (const uint16_t code : codes_) ++votes[script_of(code)];
  return static_cast<int32_t>(std::ranges::max_element(votes) - votes.begin());
}

WordModel::Reading WordModel::read(std::u32string_view letters, bool is_stretched, bool is_alone) {
  codes_.clear();
  for (const char32_t letter : letters) codes_.push_back(letters_.code_of(letter));
  const int32_t script = commonest_script();
  const int32_t first = first_classes_[script];
  const std::span evidence(&evidence_[first], first_classes_[script + 1] - first);
  if (is_stretched) {
    // "gooood" may be "good" or "god".
    std::ranges::copy(classify(unstretched(codes_, 2), script, is_alone), evidence.begin());
    const auto single = classify(unstretched(codes_, 1), script, is_alone);
    for (size_t i = 0; i < evidence.size(); ++i) evidence[i] = (evidence[i] + single[i]) / 2;
  } else {
    std::ranges::copy(classify(codes_, script, is_alone), evidence.begin());
  }
  const float lent =
      kernels::elementwise().dot(evidence.data(), &tables_.loans.data.as<float>()[first], evidence.size());
  const auto floors = tables_.floors.data.as<float>().subspan(first);
  for (size_t i = 0; i < evidence.size(); ++i) evidence[i] += lent + floors[i];
  const float words = static_cast<float>(letters.size()) * tables_.words_per_letter.data.as<float>()[script];
  return {script, std::max(words, 1.0F)};
}

void WordModel::weigh(const TextWords& words, const Word& word, float foreign_cost, std::span<float> logs) {
  const Reading reading = read(words.letters_of(word), word.is_stretched, false);
  const float foreign = tables_.foreign_evidence.data.as<float>()[reading.script] - foreign_cost;
  std::ranges::fill(logs, reading.words * foreign);
  for (int32_t i = first_classes_[reading.script]; i < first_classes_[reading.script + 1]; ++i)
    logs[i] = reading.words * std::log(evidence_[i]);
}

void WordModel::add_up(const TextWords& words, std::span<const Word> part, WordTally& tally) {
  // Products take the place of most logarithms. So many cannot underflow.
  constexpr size_t kWordsInProduct = 32;
  tally.has_stretched_word = std::ranges::any_of(part, &Word::is_stretched);
  tally.own.assign(classes(), 0);
  tally.words.assign(first_classes_.size() - 1, 0);
  for (size_t start = 0; start < part.size(); start += kWordsInProduct) {
    products_.assign(classes(), 1);
    for (const Word& word : part.subspan(start, std::min(kWordsInProduct, part.size() - start))) {
      const Reading reading = read(words.letters_of(word), word.is_stretched, part.size() == 1);
      tally.words[reading.script] += reading.words;
      const int32_t end = first_classes_[reading.script + 1];
      for (int32_t i = first_classes_[reading.script]; i < end; ++i)
        products_[i] *= reading.words == 1 ? evidence_[i] : 1;
      for (int32_t i = first_classes_[reading.script]; reading.words != 1 && i < end; ++i)
        tally.own[i] += reading.words * std::log(evidence_[i]);
    }
    for (size_t i = 0; i < classes(); ++i) {
      if (products_[i] != 1) tally.own[i] += static_cast<float>(std::log(products_[i]));
    }
  }
  const auto foreign = tables_.foreign_evidence.data.as<float>();
  const float all_foreign = kernels::elementwise().dot(tally.words.data(), foreign.data(), foreign.size());
  tally.total.clear();
  for (const int32_t script : tables_.class_scripts.data.as<int32_t>())
    tally.total.push_back(tally.own[tally.total.size()] +
                          (all_foreign - tally.words[script] * foreign[script]));
}

void WordModel::score(const WordTally& tally, std::span<const float> priors, std::span<float> scores) {
  constexpr float kAbsent = -1e30F;
  constexpr float kNegligible = 1e-7F;
  const kernels::ElementwiseKernels& kernels = kernels::elementwise();
  const auto scripts = tables_.class_scripts.data.as<int32_t>();
  const float words = std::max(kernels.sum(tally.words.data(), tally.words.size()), 1.0F);
  const float scale = only_value(tables_.temperature) * std::pow(words, only_value(tables_.exponent));
  // Stretched words are chat, which is mostly in the largest languages.
  const float favour = tally.has_stretched_word ? 4 : 0;
  // A language needs a word in its own script.
  std::vector<float>& shares = probabilities_;
  for (size_t i = 0; i < classes(); ++i) {
    const float prior = priors[i] + favour * std::max(priors[i], 0.0F);
    shares[i] = tally.words[scripts[i]] > 0 ? scale * tally.total[i] + prior : kAbsent;
  }
  shares.back() = std::max(shares.back(), kAbsent / 2);
  kernels.softmax(shares.data(), 1, shares.data(), classes());

  float doubt = 0;
  for (size_t i = 0; i < classes(); ++i) {
    if (shares[i] < kNegligible) continue;
    const float own_words = tally.words[scripts[i]];
    const float margin = tally.own[i] - own_words * tables_.doubt_levels.data.as<float>()[i];
    const float slope = only_value(tables_.doubt_slope) / std::sqrt(std::max(own_words, 1.0F));
    doubt += shares[i] / (1 + std::exp(slope * margin));
  }
  const float kept = 1 - only_value(tables_.doubt_share) * doubt;
  std::ranges::fill(scores, 0.0F);
  for (size_t i = 0; i < classes(); ++i) scores[class_labels()[i]] += kept * shares[i];
}

}  // namespace textlite::langid
