#include "c_api/support/result.h"

#include "c_api/support/boundary.h"

const char* textlite::c_api::Keeper::string(std::string_view text) {
  return text.empty() ? "" : strings_.emplace_front(as_valid_utf8(text)).c_str();
}

void textlite_result::add_labels(const std::vector<textlite::ScoredLabel>& labels, int32_t group) {
  for (const auto& [index, label, score] : labels) {
    inputs.back().labels.push_back({kept.string(label), score, index, group});
  }
}

textlite_span& textlite_result::add_span(std::string_view label, std::string_view text, size_t start,
                                         float score) {
  return inputs.back().spans.emplace_back(textlite_span{.label = kept.string(label),
                                                        .text = kept.string(text),
                                                        .text_length = text.size(),
                                                        .start = start,
                                                        .end = start + text.size(),
                                                        .score = score,
                                                        .granularity = ""});
}

void textlite_result::add_languages(std::vector<textlite::ScoredLabel> languages,
                                    const textlite_options& options) {
  if (options.threshold != 0) {
    std::erase_if(languages, [&](const auto& language) { return language.score < options.threshold; });
  }
  inputs.emplace_back();
  add_labels(languages);
}
