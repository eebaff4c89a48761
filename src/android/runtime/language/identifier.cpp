#include "android/runtime/language/identifier.h"

#include <algorithm>
#include <limits>

#include "android/runtime/language/file.h"
#include "android/runtime/softmax.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

/// Each feature takes a pass over the text.
constexpr size_t kMaxLanguageFeatures = 256;

std::vector<LanguageFeature> features_for(const ngrams::Network& network, std::string_view description) {
  const std::vector<std::vector<LanguageFeature>> by_table = parse_features(description);
  if (by_table.size() != network.tables().size()) {
    fail(ErrorCode::Damaged, "it describes features for {} embeddings, but has {}", by_table.size(),
         network.tables().size());
  }
  std::vector<LanguageFeature> features;
  for (size_t index = 0; index < by_table.size(); ++index) {
    const ngrams::EmbeddingTable& table = network.tables()[index];
    if (by_table[index].size() != table.features) {
      fail(ErrorCode::Damaged, "embedding {} serves {} features, but {} are described", index, table.features,
           by_table[index].size());
    }
    for (const LanguageFeature& feature : by_table[index]) {
      if (feature.rows > table.matrix.rows) {
        fail(ErrorCode::Damaged, "embedding {} has {} rows, but its {} need {}", index, table.matrix.rows,
             feature.name(), feature.rows);
      }
      features.push_back(feature);
    }
  }
  if (features.size() > kMaxLanguageFeatures) {
    fail(ErrorCode::TooLarge, "it has {} features, over the limit of {}", features.size(),
         kMaxLanguageFeatures);
  }
  return features;
}

}  // namespace

LangIdModel::LangIdModel(const Bytes& file) : LangIdModel(LanguageFile(file)) {}

LangIdModel::LangIdModel(const LanguageFile& file) : file_(file.bytes), network_(file.read_network()) {
  const Parameters parameters = file.read_parameters();
  features_ = features_for(network_, parameters.text("language_identifier_features"));
  version_ = parameters.integer("model_version", 0, INT32_MIN, INT32_MAX);
  min_letter_bytes_ = parameters.integer("min_text_size_in_bytes", 0, 0, INT32_MAX);
  lower_case_ = parameters.flag("lang_id_lowercase_input");

  const std::string_view languages = parameters.text("supported_languages");
  if (utf8::find_invalid(languages) != std::string_view::npos) {
    fail(ErrorCode::Damaged, "its list of languages is not UTF-8");
  }
  languages_ = split_list(languages, ',');
  if (languages_.size() != network_.label_count()) {
    fail(ErrorCode::Damaged, "it lists {} languages, but its network has {} outputs", languages_.size(),
         network_.label_count());
  }
  const float usual_threshold = parameters.real("reliability_thresh", 0.5F);
  const Parameters own_thresholds = Parameters::of_list(parameters.text("per_lang_reliability_thresholds"));
  for (const std::string_view code : languages_)
    thresholds_.push_back(own_thresholds.real(code, usual_threshold));
}

std::span<const std::vector<ngrams::WeightedRow>> LangIdModel::extract(std::string_view text,
                                                                       Scratch& scratch) const {
  scratch.words.split(text, lower_case_);
  if (scratch.words.letter_bytes() < min_letter_bytes_) return {};
  scratch.features.resize(features_.size());
  for (size_t index = 0; index < features_.size(); ++index) {
    scratch.counter.count(features_[index], scratch.words, scratch.features[index]);
  }
  return scratch.features;
}

std::span<const float> LangIdModel::logits(std::string_view text, Scratch& scratch) const {
  const auto features = extract(text, scratch);
  if (features.empty()) return {};
  const std::span<const float> logits = network_.logits(features, scratch.network);
  check_logits(logits);
  return logits;
}

std::string_view LangIdModel::decide(std::span<const float> logits) const {
  if (logits.empty()) return kUndetermined;
  const size_t best = std::ranges::max_element(logits) - logits.begin();
  return probability_of_best(logits, best) < thresholds_.at(best) ? kUndetermined : languages_[best];
}

std::string_view LangIdModel::identify(std::string_view text, Scratch& scratch) const {
  return decide(logits(text, scratch));
}

std::vector<LanguageGuess> LangIdModel::rank(std::string_view text, Scratch& scratch) const {
  return rank(logits(text, scratch));
}

std::vector<LanguageGuess> LangIdModel::rank(std::span<const float> logits) {
  if (logits.empty()) return {};
  std::vector<LanguageGuess> guesses;
  guesses.reserve(logits.size());
  for (const float probability : softmax(logits, std::ranges::max(logits))) {
    guesses.push_back({guesses.size(), probability});
  }
  std::ranges::stable_sort(guesses, std::greater(), &LanguageGuess::probability);
  return guesses;
}

LanguageRanking::LanguageRanking(const LangIdModel& model, const std::vector<std::string>& wanted)
    : model_(model), competes_(model_.languages().size(), wanted.empty()) {
  const std::span<const std::string_view> codes = model_.languages();
  for (const std::string& code : wanted) {
    const auto found = std::ranges::find(codes, utf8::fold_case(code), utf8::fold_case);
    if (found == codes.end()) {
      fail(ErrorCode::BadInput, "it has no language '{}'; `textlite inspect` lists its codes", code);
    }
    competes_[found - codes.begin()] = true;
  }
}

std::vector<ScoredLabel> LanguageRanking::rank(std::string_view text, size_t top_k) {
  const std::span<const float> all_logits = model_.logits(text, scratch_);
  std::vector<float> logits(all_logits.begin(), all_logits.end());
  for (size_t language = 0; language < logits.size(); ++language) {
    if (!competes_[language]) logits[language] = -std::numeric_limits<float>::infinity();
  }
  const std::vector<LanguageGuess> guesses = LangIdModel::rank(logits);
  std::vector<ScoredLabel> labels;
  if (model_.decide(logits) == kUndetermined) {
    labels.push_back({-1, std::string(kUndetermined), guesses.empty() ? 1 : 1 - guesses[0].probability});
  }
  for (const auto [language, probability] : guesses) {
    if (top_k > 0 && labels.size() >= top_k) break;
    if (!competes_[language]) continue;
    labels.push_back(
        {static_cast<int32_t>(language), std::string(model_.languages()[language]), probability});
  }
  return labels;
}

}  // namespace textlite::android
