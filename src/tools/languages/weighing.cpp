#include "tools/languages/weighing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "device/base/error.h"
#include "device/langid/word_model.h"

namespace textlite::languages {
namespace {

/// The share of a text's words that are taken to be from any language of its script, English, or names.
constexpr float kStrayWords = 0.004F;
constexpr float kEnglishWords = 0.01F;
constexpr float kNames = 0.03F;
/// The log evidence of a word for the languages of other scripts. All of them quote Latin letters.
constexpr float kQuotedLatin = -4.2F;
constexpr float kQuotedOther = -6.5F;

/// Languages down to a middling size are nearly alike. Below that they are fast less likely, to a limit.
float prior_of(const WordClass& word_class) {
  constexpr float kNever = -1e4F;
  constexpr float kUnlikely = -2.5F;
  constexpr float kNoise = -3;
  constexpr float kSlopeAbove = 0.12F;
  constexpr float kSlopeBelow = 0.9F;
  if (word_class.kind != WordClass::Kind::Language)
    return word_class.kind == WordClass::Kind::Noise ? kNoise : kNever;
  const float above = word_class.size - kMiddlingSize;
  return above > 0 ? kSlopeAbove * above : std::max(kSlopeBelow * above, kUnlikely);
}

struct Sample {
  langid::WordTally tally;
  int32_t label;
};

/// Only to score, so the doubt is left out.
double loss_of(const std::vector<Sample>& samples, WordTables tables, float temperature, float exponent,
               size_t labels) {
  tables.temperature = table_of<float>({temperature});
  tables.exponent = table_of<float>({exponent});
  tables.doubt_share = table_of<float>({0});
  langid::WordModel model(std::move(tables));
  // Held-out rows are alike for all languages.
  const auto priors = io::transformed(model.priors(), [](float prior) { return prior < -100 ? prior : 0; });
  std::vector<float> scores(labels);
  double loss = 0;
  for (const Sample& sample : samples) {
    model.score(sample.tally, priors, scores);
    loss -= std::log(scores[sample.label] + 1e-4);
  }
  return loss;
}

/// A class's level lies some way under the mean evidence of its held-out words, or else of its script's.
std::vector<float> find_doubt_levels(const std::vector<Sample>& sentences, const WordTables& tables) {
  constexpr float kWordsOfPrior = 50;
  constexpr float kAllowance = 1.1F;
  const auto scripts = tables.class_scripts.data.as<int32_t>();
  const auto labels = tables.class_labels.data.as<int32_t>();
  std::vector<float> sums(scripts.size());
  std::vector<float> words(scripts.size());
  std::vector<float> script_sums(scripts.back() + 1, -kWordsOfPrior / 2);
  std::vector<float> script_words(scripts.back() + 1, kWordsOfPrior);
  for (const Sample& sentence : sentences) {
    for (size_t i = 0; i < scripts.size(); ++i) {
      const float own_words = sentence.tally.words[scripts[i]];
      if (labels[i] != sentence.label || own_words < std::ranges::max(sentence.tally.words)) continue;
      sums[i] += sentence.tally.own[i];
      words[i] += own_words;
      script_sums[scripts[i]] += sentence.tally.own[i];
      script_words[scripts[i]] += own_words;
    }
  }
  const auto never = tables.doubt_levels.data.as<float>();
  std::vector<float> levels(never.begin(), never.end());
  for (size_t i = 0; i < levels.size(); ++i) {
    const bool has_rivals =
        std::ranges::upper_bound(scripts, scripts[i]) - std::ranges::lower_bound(scripts, scripts[i]) > 1;
    if (!has_rivals || labels[i] == labels.back()) continue;
    const float usual = script_sums[scripts[i]] / script_words[scripts[i]];
    levels[i] = (sums[i] + kWordsOfPrior * usual) / (words[i] + kWordsOfPrior) - kAllowance;
  }
  return levels;
}

}  // namespace

void fill_class_tables(const TrainingWords& vocabulary, WordTables& tables) {
  constexpr size_t kMostScripts = 250;
  constexpr float kNoDoubt = -30;
  std::vector<int32_t> scripts;
  std::vector<float> floors;
  std::vector<float> foreign;
  std::vector<float> rates;
  for (const WordClass& each : vocabulary.classes) {
    const auto [first, end] = vocabulary.classes_of(each.script);
    if (first == scripts.size()) {
      foreign.push_back(each.script == kLatin ? kQuotedLatin : kQuotedOther);
      rates.push_back(words_per_letter(each.script));
    }
    scripts.push_back(static_cast<int32_t>(foreign.size()) - 1);
    floors.push_back(kStrayWords / static_cast<float>(end - first));
  }
  if (foreign.size() > kMostScripts)
    fail(ErrorCode::TooLarge, "the texts are in over {} scripts; check their encoding", kMostScripts);
  tables.class_scripts = table_of(std::move(scripts));
  tables.class_labels = table_of(io::transformed(vocabulary.classes, &WordClass::label));
  tables.loans = table_of(io::transformed(vocabulary.classes, [](const WordClass& each) {
    return each.is_english ? kEnglishWords : each.kind == WordClass::Kind::Names ? kNames : 0;
  }));
  tables.floors = table_of(std::move(floors));
  tables.priors = table_of(io::transformed(vocabulary.classes, prior_of));
  tables.doubt_levels = table_of(std::vector(vocabulary.classes.size(), kNoDoubt));
  tables.foreign_evidence = table_of(std::move(foreign));
  tables.words_per_letter = table_of(std::move(rates));
  tables.temperature = table_of<float>({1});
  tables.exponent = table_of<float>({-0.25F});
  tables.doubt_slope = table_of<float>({2.0F});
  tables.doubt_share = table_of<float>({0.6F});
}

void make_up_for_lacking_lists(const TrainingWords& vocabulary, WordTables& tables) {
  constexpr float kHeadStart = 0.5F;
  const auto learnt = tables.bias.data.as<float>();
  std::vector<float> bias(learnt.begin(), learnt.end());
  for (size_t i = 0; i < bias.size(); ++i) {
    const WordClass& own = vocabulary.classes[i];
    if (own.kind == WordClass::Kind::Language && !own.has_list) bias[i] += kHeadStart;
  }
  tables.bias = table_of(std::move(bias));
}

void calibrate(const train::Corpus& corpus, const train::Rows& held_out, train::Random& random,
               WordTables& tables) {
  constexpr size_t kFewestRows = 100;
  constexpr int64_t kSampledBytes = 1'000'000;
  langid::WordModel model(tables);
  langid::TextWords words;
  std::vector<Sample> samples;
  std::vector<Sample> sentences;
  for (const uint32_t row : corpus.sample_of(held_out, kSampledBytes)) {
    words.read(corpus.texts[row], langid::kMostCharacters);
    if (words.list.empty()) continue;
    for (const size_t most : {size_t{1}, size_t{2}, words.list.size()}) {
      const size_t count = std::min(most, words.list.size());
      samples.push_back({.label = corpus.labels[row][0]});
      model.add_up(words, std::span(words.list).subspan(random.below(words.list.size() - count + 1), count),
                   samples.back().tally);
    }
    sentences.push_back(samples.back());
  }
  tables.doubt_levels = table_of(find_doubt_levels(sentences, tables));
  if (sentences.size() < kFewestRows) return;

  // Other texts are less like the sources than held-out rows are, so both stay on the cautious side.
  float temperature = 1;
  float exponent = -0.25F;
  const auto loss_at = [&](float own_temperature, float own_exponent) {
    return loss_of(samples, tables, own_temperature, own_exponent, corpus.names.size());
  };
  temperature = std::ranges::min(std::array{1.0F, 0.9F, 0.8F, 0.7F}, {},
                                 [&](float each) { return loss_at(each, exponent); });
  exponent = std::ranges::min(std::array{-0.2F, -0.3F, -0.4F, -0.5F}, {},
                              [&](float each) { return loss_at(temperature, each); });
  tables.temperature = table_of<float>({temperature});
  tables.exponent = table_of<float>({exponent});
}

}  // namespace textlite::languages
