#include "device/langid/segmentation.h"

#include <algorithm>

#include "device/base/utf8.h"
#include "device/tasks/text_spans.h"

namespace textlite::langid {
namespace {

constexpr float kChangeAfterSentence = 6.0F;
constexpr float kChangeAtPunctuation = 9.0F;
constexpr float kChangeWithinClause = 11.0F;

/// By what stands between two words.
float cost_of_change(std::string_view gap) {
  constexpr std::u32string_view kStops = U".!?\n\r\t…。！？؟۔।॥։።။។";
  constexpr std::u32string_view kPunctuation = U",;:\"()[]<>/|«»“”„–—，、；：（）「」،";
  float cost = kChangeWithinClause;
  for (size_t at = 0; at < gap.size();) {
    const char32_t character = utf8::next(gap, at);
    if (kStops.find(character) < kStops.size() && gap != ".") return kChangeAfterSentence;
    if (kPunctuation.find(character) < kPunctuation.size()) cost = kChangeAtPunctuation;
  }
  return cost;
}

/// Before any opening quote or bracket of the word that ends the gap.
uint32_t cut_within(std::string_view text, TextSpan gap) {
  for (size_t at = gap.end; at > gap.begin && text[at - 1] != '>';) {
    if (is_white_space(tokenize::previous(text, at))) return static_cast<uint32_t>(at);
  }
  return gap.end;
}

}  // namespace

std::vector<WordRun> split_by_language(std::string_view text, const TextWords& read,
                                       std::span<const float> priors, WeighWord weigh) {
  const std::span<const Word> words = read.list;
  // For each class, the best path that ends in it, against the best of all, and where its last segment
  // starts.
  std::vector<float> paths(priors.begin(), priors.end());
  std::vector<uint32_t> starts(priors.size());
  // Where the last segment starts, of the best path up to each word.
  std::vector<uint32_t> best_starts;
  std::vector<float> logs(priors.size());
  const auto gap_before = [&](size_t word) {
    return TextSpan{words[word - 1].span.end, words[word].span.begin};
  };
  for (uint32_t word = 0; word < words.size(); ++word) {
    weigh(words[word], logs);
    const bool is_same_writing =
        word > 0 && is_one_writing(read.letters[words[word - 1].first], read.letters[words[word].first]);
    const float cost =
        is_same_writing ? cost_of_change(text_in(text, gap_before(word))) : kChangeAfterSentence;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (priors[i] - cost > paths[i]) {
        paths[i] = priors[i] - cost;
        starts[i] = word;
      }
      paths[i] += logs[i];
    }
    const auto best = std::ranges::max_element(paths);
    best_starts.push_back(starts[best - paths.begin()]);
    const float highest = *best;
    for (float& path : paths) path -= highest;
  }

  std::vector<WordRun> segments;
  auto end = static_cast<uint32_t>(text.size());
  for (size_t left = words.size(); left > 0; left = best_starts[left - 1]) {
    const uint32_t first = best_starts[left - 1];
    const uint32_t begin = first > 0 ? cut_within(text, gap_before(first)) : 0;
    segments.push_back({words.subspan(first, left - first), trim_span(text, {begin, end})});
    end = begin;
  }
  std::ranges::reverse(segments);
  return segments;
}

}  // namespace textlite::langid
