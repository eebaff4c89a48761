#include <algorithm>
#include <cmath>

#include "device/search/ranking.h"
#include "device/search/terms.h"

namespace textlite::search {
namespace {

// BM25's k1 and b, as Lucene and SQLite set them.
constexpr float kSaturation = 1.2F;
constexpr float kLengthWeight = 0.75F;
/// Each costs a pass over its postings, and a model reads no more than this either.
constexpr size_t kMostQueryWords = 512;

/// A passage has the word if it has any of these terms.
struct QueryWord {
  std::vector<std::string> terms;
  float repeats = 1;
  bool is_function_word = false;
};

/// Among those of the index; the usual one, unless another has more function words in the query.
StemLanguage language_of_query(std::string_view query, LanguageSet languages, StemLanguage usual) {
  const LanguageCounts counts = count_function_words(query);
  for (StemLanguage language = 0; language < kLanguageCount; ++language) {
    if (has_language(languages, language) && counts[language] > counts[usual]) usual = language;
  }
  return usual;
}

std::vector<QueryWord> words_of_query(std::span<const LiveSegment> segments, std::string_view query) {
  LanguageSet languages = 0;
  for (const LiveSegment& live : segments) languages |= live.segment->trailer().languages;
  const auto usual = static_cast<StemLanguage>(segments[0].segment->trailer().usual_language);
  const StemLanguage own = language_of_query(query, languages, usual);

  TermMaker maker;
  std::vector<QueryWord> words;
  for_each_keyword(query, [&](const Keyword& keyword) {
    if (words.size() == kMostQueryWords) return;
    QueryWord word{.is_function_word =
                       !keyword.is_acronym && has_language(languages_of_function_word(keyword.text), own)};
    for (StemLanguage language = 0; language < kLanguageCount; ++language) {
      if (!has_language(languages, language)) continue;
      const KeywordTerms& terms = maker.terms_of(keyword, language);
      word.terms.push_back(terms.term);
      if (!terms.unaccented.empty()) word.terms.push_back(terms.unaccented);
      if (keyword.is_literal) break;
    }
    for (QueryWord& earlier : words) {
      if (earlier.terms != word.terms || earlier.is_function_word != word.is_function_word) continue;
      ++earlier.repeats;
      return;
    }
    words.push_back(std::move(word));
  });
  // Among a few documents, "how" and "my" are as rare as any word that matters.
  if (!std::ranges::all_of(words, &QueryWord::is_function_word))
    std::erase_if(words, [](const QueryWord& word) { return word.is_function_word; });
  return words;
}

/// Of any of the terms, in order, and once for each passage.
void find_any(const Segment& segment, const QueryWord& word, std::vector<Occurrence>& found) {
  found.clear();
  size_t lists = 0;
  for (const std::string& term : word.terms) {
    const size_t before = found.size();
    segment.find_occurrences(term, found);
    lists += found.size() > before;
  }
  if (lists < 2) return;
  std::ranges::sort(found, [](Occurrence left, Occurrence right) {
    return left.passage != right.passage ? left.passage < right.passage : left.count > right.count;
  });
  const auto same_passage = [](Occurrence left, Occurrence right) { return left.passage == right.passage; };
  found.erase(std::unique(found.begin(), found.end(), same_passage), found.end());
}

/// The documents, or the passages, that have one word.
class WordMatches {
 public:
  WordMatches(size_t total, double words)
      : total_(static_cast<float>(total)),
        damping_per_word_(static_cast<float>(kSaturation * kLengthWeight * total_ / std::max(words, 1.0))) {}

  void expect(size_t more) { matches_.reserve(matches_.size() + more); }

  void add(size_t number, float count, float length) {
    const float damping = kSaturation * (1 - kLengthWeight) + damping_per_word_ * length;
    matches_.emplace_back(static_cast<uint32_t>(number), count * (kSaturation + 1) / (count + damping));
  }

  /// Adds them to the scores and forgets them. Returns the word's weight.
  float settle(float repeats, std::vector<float>& scores) {
    const auto count = static_cast<float>(matches_.size());
    const float weight = repeats * std::log1p((total_ - count + 0.5F) / (count + 0.5F));
    for (const auto& [number, strength] : matches_) scores[number] += weight * strength;
    matches_.clear();
    return weight;
  }

 private:
  float total_;
  float damping_per_word_;
  std::vector<std::pair<uint32_t, float>> matches_;
};

/// It starts looking at `from`, since the next match is usually near.
uint32_t document_of(std::span<const uint32_t> firsts, uint32_t passage, uint32_t from) {
  // Every document has a passage, which bounds how far on it can be.
  const size_t farthest = std::min<size_t>(firsts.size() - 2, size_t{from} + (passage - firsts[from]));
  if (firsts[farthest] <= passage) return static_cast<uint32_t>(farthest);
  const std::span<const uint32_t> near = firsts.subspan(from, farthest - from);
  return from + static_cast<uint32_t>(std::ranges::upper_bound(near, passage) - near.begin()) - 1;
}

}  // namespace

KeywordScores score_keywords(std::span<const LiveSegment> segments, std::string_view query) {
  KeywordScores scores;
  size_t live_documents = 0;
  size_t live_passages = 0;
  double words = 0;
  for (const LiveSegment& live : segments) {
    scores.documents.resize(scores.documents.size() + live.segment->document_count());
    scores.passages.resize(scores.passages.size() + live.segment->passage_count());
    live_documents += live.documents;
    live_passages += live.passages;
    words += live.words;
  }
  WordMatches documents(live_documents, words);
  WordMatches passages(live_passages, words);
  std::vector<Occurrence> found;
  for (const QueryWord& word : words_of_query(segments, query)) {
    size_t documents_before = 0;
    size_t passages_before = 0;
    for (const LiveSegment& live : segments) {
      const std::span<const uint32_t> firsts = live.segment->first_passages();
      const std::span<const uint16_t> lengths = live.segment->passage_lengths();
      find_any(*live.segment, word, found);
      documents.expect(found.size());
      passages.expect(found.size());
      uint32_t document = 0;
      for (auto next = found.begin(); next != found.end();) {
        document = document_of(firsts, next->passage, document);
        float count = 0;
        for (; next != found.end() && next->passage < firsts[document + 1]; ++next) {
          if (!live.has(document)) continue;
          passages.add(passages_before + next->passage, static_cast<float>(next->count),
                       lengths[next->passage]);
          count += static_cast<float>(next->count);
        }
        if (count == 0) continue;
        int64_t length = 0;
        for (uint32_t passage = firsts[document]; passage < firsts[document + 1]; ++passage)
          length += lengths[passage];
        documents.add(documents_before + document, count, static_cast<float>(length));
      }
      documents_before += live.segment->document_count();
      passages_before += live.segment->passage_count();
    }
    scores.full_match +=
        (documents.settle(word.repeats, scores.documents) + passages.settle(word.repeats, scores.passages)) /
        2;
  }
  return scores;
}

}  // namespace textlite::search
