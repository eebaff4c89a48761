#include "device/search/passages.h"

#include <algorithm>

#include "device/tasks/text_spans.h"

namespace textlite::search {
namespace {

enum class BreakKind { InWord, Word, Line, Sentence, Paragraph, Heading };

struct TextBreak {
  /// Past any white space.
  uint32_t position;
  BreakKind kind;
};

size_t character_start(std::string_view text, size_t position) {
  while (position > 0 && position < text.size() && tokenize::is_continuation_byte(text[position])) --position;
  return position;
}

TextBreak break_at(std::string_view text, size_t position, const std::vector<uint32_t>& sentences) {
  // Some tokenizers make many tokens of a long gap, and each would otherwise read all of it.
  constexpr size_t kReach = 64;
  const size_t first = position - std::min(position, kReach);
  const std::string_view near = text.substr(first, position - first + kReach);
  const size_t gap_begin = tokenize::skip_whitespace_back(near, position - first);
  const size_t gap_end = tokenize::skip_whitespace(near, position - first);
  const size_t line_breaks = count_line_breaks(near.substr(gap_begin, gap_end - gap_begin));
  const auto next = static_cast<uint32_t>(first + gap_end);

  const std::string_view start = text.substr(next, sizeof "######");
  const size_t hashes = start.find_first_not_of('#');
  if (line_breaks > 0 && hashes > 0 && hashes != start.npos && start[hashes] == ' ')
    return {next, BreakKind::Heading};
  if (line_breaks > 1) return {next, BreakKind::Paragraph};
  if (std::ranges::binary_search(sentences, next)) return {next, BreakKind::Sentence};
  return {next, line_breaks > 0       ? BreakKind::Line
                : gap_end > gap_begin ? BreakKind::Word
                                      : BreakKind::InWord};
}

/// Counted in tokens from the passage's start.
struct CutRange {
  size_t lowest;
  size_t best;
  size_t highest;
  /// A section that ends early is still better left whole.
  size_t lowest_for_heading;
};

/// A passage is as long as may be, but the last two share what is left, so that none is a scrap.
CutRange range_for(size_t tokens_left, size_t room) {
  const size_t third = (tokens_left + 2) / 3;
  const size_t quarter = (room + 3) / 4;
  if (2 * tokens_left <= 3 * room) return {third, tokens_left / 2, tokens_left - third, quarter};
  return {(room + 1) / 2, room, room, quarter};
}

}  // namespace

PassageCutter::PassageCutter(const Model& model, const IndexSettings& settings)
    : tokenizer_(model.preprocessor().tokenizer()), room_(passage_room(model, settings)) {}

std::vector<uint32_t> PassageCutter::token_starts(std::string_view text) const {
  std::vector<uint32_t> starts;
  if (tokenizer_ == nullptr) {  // MediaPipe's, or one inside the graph: a cautious estimate
    constexpr size_t kBytesInToken = 3;
    for (size_t position = 0; position < text.size(); position += kBytesInToken)
      starts.push_back(character_start(text, position));
    return starts;
  }
  constexpr size_t kBlockBytes = 1 << 16;
  for (size_t begin = 0; begin < text.size();) {
    std::string_view block = text.substr(begin, character_start(text, begin + kBlockBytes) - begin);
    if (const size_t space = block.find_last_of(" \n"); begin + block.size() < text.size() && space != 0)
      block = block.substr(0, space);
    for (const TextSpan token : tokenizer_->encode(block, {.add_special_tokens = false}).offsets) {
      const size_t start = character_start(text, begin + std::min<size_t>(token.begin, block.size()));
      starts.push_back(std::max<uint32_t>(start, starts.empty() ? 0 : starts.back()));
    }
    begin += block.size();
  }
  return starts;
}

PassageCutter::Cuts PassageCutter::cut(std::string_view title, std::string_view text) const {
  const std::string_view trimmed = text.substr(0, tokenize::skip_whitespace_back(text, text.size()));
  Cuts cuts{.title_bytes = title.size()};
  size_t room = room_;
  if (!title.empty()) {
    const std::vector<uint32_t> starts = token_starts(title);
    const size_t kept = std::min(starts.size(), trimmed.empty() ? room : room / 4);
    if (kept < starts.size()) cuts.title_bytes = starts[kept];
    room -= std::min(room, kept + 1);  // the line break may be a token too
  }
  const std::vector<uint32_t> starts = token_starts(trimmed);
  if (starts.size() > room) {
    // Without what came before it, a passage's first word may take more tokens.
    constexpr size_t kMargin = 2;
    room -= std::min(kMargin, room / 4);
    std::vector<uint32_t> sentences;
    for (size_t begin = 0; begin < trimmed.size();)
      sentences.push_back(begin = next_sentence(trimmed, begin, /*within_lines=*/true));

    size_t passage_start = tokenize::skip_whitespace(trimmed, 0);
    for (size_t first = 0; starts.size() - first > room;) {
      const CutRange range = range_for(starts.size() - first, room);
      const auto distance = [&](size_t count) {
        return std::max(count, range.best) - std::min(count, range.best);
      };
      size_t chosen = range.best;
      TextBreak best = break_at(trimmed, starts[first + chosen], sentences);
      for (size_t count = range.lowest_for_heading; count <= range.highest; ++count) {
        const TextBreak found = break_at(trimmed, starts[first + count], sentences);
        if (count < range.lowest && found.kind != BreakKind::Heading) continue;
        if (found.kind > best.kind || (found.kind == best.kind && distance(count) < distance(chosen))) {
          best = found;
          chosen = count;
        }
      }
      first += chosen;
      if (best.position <= passage_start || best.position >= trimmed.size()) continue;
      cuts.ends.push_back(best.position);
      passage_start = tokenize::skip_whitespace(trimmed, best.position);
    }
  }
  cuts.ends.push_back(static_cast<uint32_t>(text.size()));
  return cuts;
}

std::string with_title(std::string_view title, std::string_view passage) {
  const std::string_view heading = passage.substr(std::min(passage.find_first_not_of("# "), passage.size()));
  if (heading.starts_with(title)) return std::string(passage);
  return std::string(title).append(passage.empty() ? "" : "\n").append(passage);
}

}  // namespace textlite::search
