#include "tools/io/lines.h"

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::io {

const std::string* Lines::peek(size_t ahead) {
  if (!reach(ahead, true)) return nullptr;
  for (; checked_ <= ahead; ++checked_) {
    const std::string& line = lines_[checked_];
    // A NUL means UTF-16 or a binary file.
    const bool is_binary = number_ + checked_ == 1 && line.find('\0') != std::string::npos;
    if (is_binary || utf8::find_invalid(line) != std::string::npos) stream_.fail_to_decode(place(checked_));
  }
  return &lines_[ahead];
}

void Lines::drop(size_t count) {
  if (count == 0) return;
  peek(count - 1);
  lines_.erase(lines_.begin(), lines_.begin() + static_cast<ptrdiff_t>(count));
  number_ += count;
  checked_ -= count;
}

std::string Lines::take() {
  peek();
  std::string line = std::move(lines_.front());
  drop();
  return line;
}

const std::string* Lines::skip_blank() {
  while (peek() && trim(*peek()).empty()) drop();
  return peek();
}

std::string Lines::rest() {
  std::string text;
  for (bool first = true; peek(); drop(), first = false) text.append(first ? "" : "\n").append(*peek());
  return text;
}

std::vector<std::string_view> Lines::sample(bool may_wait) {
  constexpr size_t kSampleLines = 100;
  constexpr size_t kSampleBytes = 1 << 19;
  std::vector<std::string_view> sample;
  size_t bytes = 0;
  while (sample.size() < kSampleLines && bytes < kSampleBytes &&
         reach(sample.size(), may_wait || sample.empty())) {
    bytes += sample.emplace_back(lines_[sample.size()]).size();
  }
  return sample;
}

bool Lines::would_wait() {
  constexpr size_t kBlankLinesSearched = 16;
  for (size_t ahead = 0; ahead < kBlankLinesSearched && reach(ahead, false); ++ahead) {
    if (!is_padding(lines_[ahead])) return false;
  }
  return !has_ended_;
}

std::string Lines::place(size_t ahead) const { return fmt::format("{}, line {}", name(), number_ + ahead); }

bool Lines::reach(size_t ahead, bool may_wait) {
  while (lines_.size() <= ahead && !has_ended_ && (may_wait || stream_.is_ready())) {
    std::string text;
    has_ended_ = !stream_.read(text);
    stream_.make_room(unfinished_line_);
    split(text);
    if (has_ended_) end_carriage_returns();
    if (has_ended_ && !unfinished_line_.empty()) end_line();
  }
  return lines_.size() > ahead;
}

/// CR CR LF is one line end: Python's csv module writes it on Windows.
void Lines::split(std::string_view text) {
  while (!text.empty()) {
    if (text.front() == '\n' && carriage_returns_ > 0) {
      carriage_returns_ = 0;
    } else if (text.front() == '\r' && carriage_returns_ == 1) {
      carriage_returns_ = 2;
    } else {
      end_carriage_returns();
      const size_t end =
          std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
      unfinished_line_.append(text.substr(0, end));
      text.remove_prefix(end);
      if (text.empty()) break;
      end_line();
      carriage_returns_ = text.front() == '\r' ? 1 : 0;
    }
    text.remove_prefix(1);
  }
  if (unfinished_line_.size() > kMaxTextBytes) {
    fail(ErrorCode::TooLarge, "{}: longer than {} MiB; put one input on each line", place(lines_.size()),
         kMaxTextBytes >> 20);
  }
}

void Lines::end_line() {
  std::string& line = lines_.emplace_back(std::exchange(unfinished_line_, {}));
  while (line.ends_with('\0')) line.pop_back();  // fixed-width exports pad with them
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
}

/// A second CR that no LF follows ends a blank line.
void Lines::end_carriage_returns() {
  if (std::exchange(carriage_returns_, 0) == 2) end_line();
}

}  // namespace textlite::io
