// --target litert: a regex tokenizer's word ids, and pairs of them hashed by builtin operators.

#include <utf8proc.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/unicode.h"
#include "tools/mediapipe/keras.h"
#include "tools/train/ngram_classifier.h"

namespace textlite::train {
namespace {

using mediapipe::with_capitals;

constexpr char kDelimiters[] = R"([^\p{L}\p{M}\p{N}']+)";
constexpr std::string_view kSpecialLines = "<PAD> 0\n<START> 1\n<UNKNOWN> 2\n";
constexpr int32_t kStartId = 1;
constexpr int32_t kUnknownId = 2;
constexpr int32_t kFirstWordId = 3;
// A pair's hash, first * kPairFactor + second, must fit 31 bits.
constexpr int32_t kPairFactor = 20'011;
constexpr size_t kMostWords = 100'000;
constexpr size_t kLongestWordBytes = 256;
constexpr size_t kShortestInput = 32;
constexpr size_t kLongestInput = 2048;

bool is_word_character(char32_t character) {
  if (character < 0x80) return (character | 0x20) - 'a' < 26 || character - '0' < 10 || character == '\'';
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/// The stretches between matches of kDelimiters, up to the first NUL, as MediaPipe finds them.
template <typename Visit>
void for_each_regex_word(std::string_view text, Visit visit) {
  text = text.substr(0, text.find('\0'));
  size_t start = 0;
  for (size_t position = 0; position < text.size();) {
    const size_t end = position;
    if (is_word_character(utf8::next(text, position))) continue;
    if (end > start) visit(text.substr(start, end - start));
    start = position;
  }
  if (start < text.size()) visit(text.substr(start));
}

/// The tokenizer keeps letter case and Unicode form, so the vocabulary gives all of a word's spellings one
/// id.
struct Word {
  int64_t count = 0;
  std::set<std::string> spellings;
};

class WordFeatures : public Features {
 public:
  /// `words` must outlive this.
  WordFeatures(std::vector<Group> groups, std::span<const Word> words, int32_t length)
      : Features(std::move(groups)), vocabulary_(kSpecialLines), length_(length) {
    for (size_t word = 0; word < words.size(); ++word) {
      const int32_t id = kFirstWordId + static_cast<int32_t>(word);
      for (const std::string& spelling : words[word].spellings) {
        if (ids_.try_emplace(spelling, id).second) vocabulary_ += fmt::format("{} {}\n", spelling, id);
      }
    }
  }

  void encode(std::string_view text, Encoded& encoded) const override {
    encoded.storage.assign(1, kStartId);
    for_each_regex_word(text, [&](std::string_view word) {
      if (encoded.storage.size() == length_) return;
      const auto found = ids_.find(word);
      encoded.storage.push_back(found == ids_.end() ? kUnknownId : found->second);
    });
    encoded.count = static_cast<int32_t>(encoded.storage.size());
  }

  void write_ids(const Encoded& encoded, int32_t group, int32_t* ids) const override {
    const std::vector<uint32_t>& words = encoded.storage;
    std::ranges::copy(words, ids);
    if (group == 0) return;
    for (int32_t i = 0; i < encoded.count; ++i) {
      const uint32_t next = i + 1 < encoded.count ? words[i + 1] : 0;
      ids[i] = i + 1 == length_
                   ? 0
                   : static_cast<int32_t>((words[i] * kPairFactor + next) % groups()[1].buckets) + 1;
    }
  }

  TensorId add_to(GraphBuilder& graph, const std::vector<GroupTable>& tables) const override {
    const TensorId words = graph.input("input_ids", DType::Int32, {1, length_});
    const TensorId is_word = graph.apply(OpCode::Minimum, {words, graph.integer(1)});
    std::vector<TensorId> sums = {add_sum_of_rows(graph, words, tables, 0)};
    if (tables.size() > 1)
      sums.push_back(add_sum_of_rows(graph, add_pairs(graph, words, is_word), tables, 1));
    const TensorId count = graph.reduce(OpCode::Sum, graph.cast(is_word, DType::Float32), 1, true);
    // An input of padding alone must not divide by zero.
    const TensorId scale =
        graph.apply(OpCode::Rsqrt, {graph.apply(OpCode::Maximum, {count, graph.scalar(1)})});
    return graph.mul(graph.concatenate(sums, 1), scale);
  }

  mediapipe::Input input() const override {
    return mediapipe::RegexInput{kDelimiters, {"vocab.txt", Bytes::copy(vocabulary_)}};
  }

 private:
  TensorId add_pairs(GraphBuilder& graph, TensorId words, TensorId is_word) const {
    const TensorId firsts = graph.slice(words, 1, 0, length_ - 1);
    const TensorId scaled = graph.mul(firsts, graph.integer(kPairFactor));
    const TensorId hashes = graph.add(scaled, graph.slice(words, 1, 1, length_));
    const TensorId buckets = graph.apply(OpCode::FloorMod, {hashes, graph.integer(groups()[1].buckets)});
    const TensorId ids = graph.add(buckets, graph.integer(1));
    return graph.mul(ids, graph.slice(is_word, 1, 0, length_ - 1));
  }

  /// Padding adds nothing, since row 0 is zero.
  static TensorId add_sum_of_rows(GraphBuilder& graph, TensorId ids, const std::vector<GroupTable>& tables,
                                  int32_t group) {
    const CodedTable& table = tables[group].table;
    const TensorId rows = add_index_lookup(graph, ids, tables[group]);
    const auto [codes, codebook] = add_table_constants(graph, table, group);
    const TensorId entries = graph.cast(graph.apply(OpCode::Gather, {codes, rows}), DType::Int32);
    const TensorId vectors = graph.apply(OpCode::Gather, {codebook, entries});
    return graph.reduce(OpCode::Sum, graph.reshape(vectors, {1, graph.shape(ids)[1], table.width}), 1, false);
  }

  std::unordered_map<std::string_view, int32_t> ids_;
  std::string vocabulary_;
  int32_t length_;
};

class WordTarget : public Target {
 public:
  WordTarget(const Corpus& corpus, Reporter& reporter) {
    std::unordered_map<std::string_view, int64_t> counts;
    std::unordered_map<std::string_view, uint64_t> numbers;
    std::unordered_set<uint64_t> pairs;
    std::vector<size_t> lengths;
    for (const std::string& text : corpus.texts) {
      reporter.poll();
      size_t length = 1;
      uint64_t previous = 0;
      for_each_regex_word(text, [&](std::string_view word) {
        const uint64_t number = numbers.try_emplace(word, numbers.size() + 1).first->second;
        ++counts[word];
        pairs.insert(std::exchange(previous, number) << 32 | number);
        ++length;
      });
      lengths.push_back(length);
    }
    ranges = {{1, 1}, {1, 2}};
    distinct_pairs_ = std::ssize(pairs);
    collect_words(counts);
    refuse_unspaced_text(counts);
    choose_length(std::move(lengths), reporter);
  }

  std::shared_ptr<const Features> features(const TablePlan& plan) override {
    const bool has_pairs = plan.ngrams.longest > 1;
    const int64_t word_bytes = has_pairs ? plan.bytes * 3 / 4 : plan.bytes;
    const int64_t fewest_uses = plan.pruned || plan.share < 1 ? 2 : 1;
    size_t kept = 0;
    int64_t bytes = 0;
    for (; kept < words_.size() && words_[kept].count >= fewest_uses; ++kept) {
      int64_t cost = plan.row_bytes;
      const size_t rest_of_line = fmt::format(" {}\n", kFirstWordId + kept).size();
      for (const std::string& spelling : words_[kept].spellings)
        cost += static_cast<int64_t>(spelling.size() + rest_of_line);
      if (bytes + cost > word_bytes) break;
      bytes += cost;
    }
    std::vector<Group> groups = {{kUnknownId + static_cast<int32_t>(kept)}};
    TablePlan for_pairs = plan;
    for_pairs.bytes -= bytes;
    if (has_pairs) groups.push_back(plan_groups(for_pairs, {distinct_pairs_})[0]);
    return std::make_shared<WordFeatures>(std::move(groups), std::span(words_).first(kept), length_);
  }

 private:
  void collect_words(const std::unordered_map<std::string_view, int64_t>& counts) {
    std::unordered_map<std::string, Word> by_folded;
    for (const auto& [spelling, count] : counts) {
      if (spelling.size() > kLongestWordBytes) continue;
      Word& word = by_folded[utf8::fold_case(spelling)];
      word.count += count;
      for (const std::string& cased : {std::string(spelling), with_capitals(spelling, 0),
                                       with_capitals(spelling, 1), with_capitals(spelling, SIZE_MAX)}) {
        word.spellings.insert(cased);
        // MediaPipe does not compose accents. Korean is left out, since its vocabulary would triple.
        std::string decomposed = tokenize::to_nfd(cased);
        if (decomposed.size() < 2 * cased.size()) word.spellings.insert(std::move(decomposed));
      }
    }
    for (auto& [folded, word] : by_folded) words_.push_back(std::move(word));
    std::ranges::sort(words_, [](const Word& left, const Word& right) {
      return std::tie(right.count, left.spellings) < std::tie(left.count, right.spellings);
    });
    words_.resize(std::min(words_.size(), kMostWords));
  }

  static void refuse_unspaced_text(const std::unordered_map<std::string_view, int64_t>& counts) {
    int64_t unspaced_lead = 0;
    for (const auto& [spelling, count] : counts) {
      size_t position = 0;
      const char32_t first = utf8::next(spelling, position);
      const auto within = [&](char32_t low, char32_t high) { return first >= low && first <= high; };
      // Thai to Myanmar, Khmer, and kana to ideographs. Longer runs of them are phrases, not words.
      const bool is_unspaced = within(0x0E00, 0x109F) || within(0x1780, 0x17FF) || within(0x3040, 0x9FFF);
      const auto length = static_cast<int64_t>(utf8::count_code_points(spelling));
      unspaced_lead += count * (is_unspaced && length > (first < 0x3040 ? 12 : 4) ? length : -length);
    }
    if (unspaced_lead > 0) {
      fail(ErrorCode::Unsupported,
           "--target litert finds words by the spaces between them, and these texts have few; use --target "
           "mediapipe, or put spaces between the words");
    }
  }

  /// Room for all but the longest hundredth of the texts.
  void choose_length(std::vector<size_t> lengths, Reporter& reporter) {
    std::ranges::sort(lengths);
    const size_t usual = lengths[lengths.size() * 99 / 100];
    length_ = static_cast<int32_t>(std::min((usual / kShortestInput + 1) * kShortestInput, kLongestInput));
    const auto cut = lengths.end() - std::ranges::upper_bound(lengths, length_);
    if (cut > 0)
      reporter.note(fmt::format("The model reads a text's first {} words, and {} of these have more.",
                                length_ - 1, cut));
  }

  std::vector<Word> words_;
  int64_t distinct_pairs_;
  int32_t length_;
};

}  // namespace

std::unique_ptr<Target> word_target(const Corpus& corpus, Reporter& reporter) {
  return std::make_unique<WordTarget>(corpus, reporter);
}

}  // namespace textlite::train
