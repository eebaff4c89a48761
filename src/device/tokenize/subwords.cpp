#include <algorithm>
#include <utility>

#include "device/base/utf8.h"
#include "device/tokenize/pipeline.h"

namespace textlite::tokenize {
namespace {

// Stands for text with no token, until `resolve_unknowns`.
constexpr int32_t kUnspelled = -1;
constexpr double kUnknownPenalty = 10;

uint32_t character_end(std::string_view word, size_t position) {
  utf8::next(word, position);
  return position;
}

// For a heap with the best merge on top, and among equals the leftmost.
constexpr auto kMergesLater = [](const auto& a, const auto& b) {
  return a.priority < b.priority || (a.priority == b.priority && a.left > b.left);
};

class SubwordCutter {
 public:
  SubwordCutter(const TokenizerSpec& settings, const Vocabulary& vocabulary)
      : settings_(settings), vocabulary_(vocabulary) {}

  const std::vector<Subword>& operator()(std::string_view word) {
    subwords_.clear();
    const SubwordModel model = settings_.model;
    if (model == SubwordModel::WordPiece) cut_greedily(word);
    if (model == SubwordModel::Bpe || model == SubwordModel::SentencePieceBpe) cut_by_merges(word);
    if (model == SubwordModel::Unigram || model == SubwordModel::SentencePieceUnigram)
      cut_by_likelihood(word);
    if (model == SubwordModel::WholeWords)
      subwords_.push_back({vocabulary_.trie.find(word), 0, static_cast<uint32_t>(word.size())});
    for (Subword& subword : subwords_) {
      if (subword.id < 0 || subword.id >= vocabulary_.token_count) subword.id = settings_.unknown_id;
    }
    if (settings_.unknown_id < 0)
      std::erase_if(subwords_, [](const Subword& subword) { return subword.id < 0; });
    return subwords_;
  }

 private:
  struct PathEnd {
    double score;
    uint32_t length;  // of the last token; 0 until a path is found
    int32_t id;
  };
  struct Symbol {
    Subword subword;
    int32_t previous;
    int32_t next;
  };
  struct MergeCandidate {
    double priority;
    int32_t left;
    int32_t after;  // the symbol that follows the pair
    int32_t merged;
  };

  void cut_greedily(std::string_view word) {
    const Trie& trie = vocabulary_.trie;
    const uint32_t size = word.size();
    bool spelled =
        size <= settings_.max_word_length ||
        (!settings_.word_length_in_bytes && utf8::count_code_points(word) <= settings_.max_word_length);
    for (uint32_t position = 0; spelled && position < size;) {
      Trie::Node start = trie.root();
      const bool can_start = position == 0 || trie.follow(start, settings_.continuation_prefix);
      const Trie::Match match = can_start ? trie.longest_prefix(word.substr(position), start) : Trie::Match();
      subwords_.push_back({match.value, position, static_cast<uint32_t>(position + match.length)});
      position += match.length;
      spelled = static_cast<bool>(match);
    }
    if (!spelled) subwords_.assign(1, {kUnspelled, 0, size});
  }

  // Viterbi's search: the best path to each position, from left to right.
  void cut_by_likelihood(std::string_view word) {
    // SentencePiece adds its scores as floats, which decides some near ties.
    const bool adds_floats = settings_.model == SubwordModel::SentencePieceUnigram;
    const auto rounded = [&](double score) { return adds_floats ? static_cast<float>(score) : score; };
    const double unknown_score = rounded(vocabulary_.lowest_score - kUnknownPenalty);

    paths_.assign(word.size() + 1, {});
    for (uint32_t begin = 0, next = 0; begin < word.size(); begin = next) {
      next = character_end(word, begin);
      const auto offer = [&](int32_t id, uint32_t length, double token_score) {
        const double score = rounded(paths_[begin].score + token_score);
        PathEnd& best = paths_[begin + length];
        if (best.length == 0 || score > best.score) best = {score, length, id};
      };
      bool character_is_token = false;
      vocabulary_.trie.for_each_prefix(word.substr(begin), [&](Trie::Match match) {
        offer(match.value, match.length, vocabulary_.scores[match.value]);
        character_is_token |= begin + match.length == next;
      });
      if (!character_is_token) offer(kUnspelled, next - begin, unknown_score);
    }

    for (uint32_t end = word.size(); end > 0; end -= paths_[end].length) {
      subwords_.push_back({paths_[end].id, end - paths_[end].length, end});
    }
    std::reverse(subwords_.begin(), subwords_.end());
    resolve_unknowns(word);
  }

  // Joins neighbouring unknowns, and spells them in bytes where the tokenizer can.
  void resolve_unknowns(std::string_view word) {
    const auto is_unknown = [&](const Subword& subword) {
      return subword.id == kUnspelled || subword.id == settings_.unknown_id;
    };
    if (std::none_of(subwords_.begin(), subwords_.end(), is_unknown)) return;
    spare_subwords_.clear();
    for (size_t i = 0; i < subwords_.size(); ++i) {
      Subword subword = subwords_[i];
      while (is_unknown(subword) && i + 1 < subwords_.size() && is_unknown(subwords_[i + 1])) {
        subword = {kUnspelled, subword.begin, subwords_[++i].end};
      }
      const std::string_view bytes = word.substr(subword.begin, subword.end - subword.begin);
      if (subword.id != kUnspelled || !append_bytes(bytes, subword, spare_subwords_)) {
        spare_subwords_.push_back(subword);
      }
    }
    subwords_.swap(spare_subwords_);
  }

  // Appends a token like "<0xE2>" for each byte, or nothing if one is missing.
  bool append_bytes(std::string_view bytes, Subword whole, std::vector<Subword>& out) const {
    if (!settings_.byte_fallback) return false;
    constexpr std::string_view kHex = "0123456789ABCDEF";
    const size_t old_size = out.size();
    for (const uint8_t byte : bytes) {
      const char spelling[] = {'<', '0', 'x', kHex[byte / 16], kHex[byte % 16], '>'};
      const std::string_view wanted(spelling, sizeof spelling);
      whole.id = vocabulary_.trie.find(wanted);
      // SentencePiece keeps them, in order, among the ids that no spelling gives.
      if (whole.id < 0 && settings_.reserved_ids.size() > byte) {
        const int32_t reserved = settings_.reserved_ids[byte];
        if (vocabulary_.spelling(reserved) == wanted) whole.id = reserved;
      }
      if (whole.id < 0) {
        out.resize(old_size);
        return false;
      }
      out.push_back(whole);
    }
    return true;
  }

  void cut_by_merges(std::string_view word) {
    if (settings_.whole_words_first) {
      const int32_t id = vocabulary_.trie.find(word);
      if (id >= 0) return subwords_.push_back({id, 0, static_cast<uint32_t>(word.size())});
    }
    const bool by_characters = settings_.model == SubwordModel::Bpe;
    by_characters ? cut_into_characters(word) : cut_into_atoms(word);
    merge_symbols(word);
    if (!by_characters) resolve_unknowns(word);
  }

  void cut_into_characters(std::string_view word) {
    const Trie& trie = vocabulary_.trie;
    for (uint32_t begin = 0, end = 0; begin < word.size(); begin = end) {
      end = character_end(word, begin);
      const std::string_view prefix = begin > 0 ? settings_.continuation_prefix : std::string_view();
      const std::string_view character = word.substr(begin, end - begin);
      const std::string_view suffix = end == word.size() ? settings_.word_suffix : std::string_view();
      Trie::Node node = trie.root();
      const bool found =
          trie.follow(node, prefix) && trie.follow(node, character) && trie.follow(node, suffix);
      const Subword subword{found ? trie.value(node) : kUnspelled, begin, end};
      if (subword.id >= 0) {
        subwords_.push_back(subword);
      } else if (!append_bytes(std::string(prefix).append(character).append(suffix), subword, subwords_)) {
        append_unknown(subword);
      }
    }
  }

  void append_unknown(Subword subword) {
    if (settings_.fuse_unknown && !subwords_.empty() && subwords_.back().id == kUnspelled) {
      subwords_.back().end = subword.end;
    } else if (settings_.unknown_id >= 0) {
      subwords_.push_back(subword);
    }
  }

  void cut_into_atoms(std::string_view word) {
    for (uint32_t begin = 0; begin < word.size(); begin = subwords_.back().end) {
      const uint32_t next = character_end(word, begin);
      Subword atom{kUnspelled, begin, next};
      vocabulary_.trie.for_each_prefix(word.substr(begin), [&](Trie::Match match) {
        const uint32_t end = begin + match.length;
        if (end == next || is_atomic(match.value)) atom = {match.value, begin, end};
      });
      subwords_.push_back(atom);
    }
  }

  bool is_atomic(int32_t id) const {
    return std::binary_search(settings_.atomic_ids.begin(), settings_.atomic_ids.end(), id);
  }

  void merge_symbols(std::string_view word) {
    const auto count = static_cast<int32_t>(subwords_.size());
    symbols_.clear();
    candidates_.clear();
    for (int32_t i = 0; i < count; ++i) symbols_.push_back({subwords_[i], i - 1, i + 1 < count ? i + 1 : -1});
    for (int32_t i = 0; i < count; ++i) propose_merge(word, i);

    while (!candidates_.empty()) {
      std::pop_heap(candidates_.begin(), candidates_.end(), kMergesLater);
      const MergeCandidate best = candidates_.back();
      candidates_.pop_back();
      Symbol& left = symbols_[best.left];
      // An earlier merge may have changed either side, and so where the pair ends.
      if (left.next < 0 || symbols_[left.next].next != best.after) continue;
      Symbol& right = symbols_[left.next];
      left.subword = {best.merged, left.subword.begin, right.subword.end};
      left.next = std::exchange(right.next, -1);
      if (left.next >= 0) symbols_[left.next].previous = best.left;
      propose_merge(word, left.previous);
      propose_merge(word, best.left);
    }

    subwords_.clear();
    for (int32_t i = count > 0 ? 0 : -1; i >= 0; i = symbols_[i].next)
      subwords_.push_back(symbols_[i].subword);
  }

  void propose_merge(std::string_view word, int32_t left) {
    if (left < 0 || symbols_[left].next < 0) return;
    const Subword& first = symbols_[left].subword;
    const Symbol& right = symbols_[symbols_[left].next];
    MergeCandidate candidate{0, left, right.next, -1};
    if (settings_.model == SubwordModel::Bpe) {
      const Vocabulary::Merge merge = vocabulary_.find_merge(first.id, right.subword.id);
      candidate.merged = merge.merged;
      candidate.priority = -static_cast<double>(merge.rank);
    } else if (!is_atomic(first.id) && !is_atomic(right.subword.id)) {
      candidate.merged = vocabulary_.trie.find(word.substr(first.begin, right.subword.end - first.begin));
      if (candidate.merged >= 0) candidate.priority = vocabulary_.scores[candidate.merged];
    }
    if (candidate.merged < 0) return;
    candidates_.push_back(candidate);
    std::push_heap(candidates_.begin(), candidates_.end(), kMergesLater);
  }

  const TokenizerSpec& settings_;
  const Vocabulary& vocabulary_;
  std::vector<Subword> subwords_;
  std::vector<Subword> spare_subwords_;
  std::vector<PathEnd> paths_;
  std::vector<Symbol> symbols_;
  std::vector<MergeCandidate> candidates_;
};

}  // namespace

CutWord subword_cutter(const TokenizerSpec& settings, const Vocabulary& vocabulary) {
  return SubwordCutter(settings, vocabulary);
}

}  // namespace textlite::tokenize
