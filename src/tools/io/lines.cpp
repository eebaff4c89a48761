#include "tools/io/lines.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::io {
namespace {

constexpr size_t kChunkBytes = 1 << 16;
constexpr size_t kMaxLineBytes = size_t{256} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

iconv_t open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    fail(ErrorCode::Usage, "unknown --encoding '{}'; `iconv --list` shows the names", encoding);
  }
  return converter;
}

}  // namespace

Lines::Lines(const std::string& path, const std::string& encoding)
    : name_(path == "-" ? "standard input" : path), encoding_(encoding) {
  if (!encoding.empty()) converter_ = open_converter(encoding);
  descriptor_ = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ >= 0) return;
  const int reason = errno;
  if (converter_) iconv_close(converter_);
  fail(ErrorCode::Io, "cannot open {}: {}; check the path", name_, std::strerror(reason));
}

Lines::~Lines() {
  close(descriptor_);
  if (converter_) iconv_close(converter_);
}

const std::string* Lines::peek(size_t ahead) {
  while (lines_.size() <= ahead && !ended_) read_more();
  if (lines_.size() <= ahead) return nullptr;
  for (; checked_ <= ahead; ++checked_) {
    std::string& line = lines_[checked_];
    // Fixed-width exports pad with NULs; within a line they mean UTF-16 or a binary file.
    while (line.ends_with('\0')) line.pop_back();
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    const bool is_binary = number_ + checked_ == 1 && line.find('\0') != std::string::npos;
    if (is_binary || utf8::find_invalid(line) != std::string_view::npos) fail_to_decode(number_ + checked_);
  }
  return &lines_[ahead];
}

void Lines::drop(size_t count) {
  lines_.erase(lines_.begin(), lines_.begin() + static_cast<ptrdiff_t>(count));
  number_ += count;
  checked_ -= count;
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

bool Lines::has_arrived(size_t ahead) {
  pollfd input = {descriptor_, POLLIN, 0};
  while (lines_.size() <= ahead && !ended_ && poll(&input, 1, 0) > 0) read_more();
  return lines_.size() > ahead || ended_;
}

bool Lines::would_wait() {
  constexpr size_t kBlankLinesSearched = 16;
  for (size_t ahead = 0; ahead < kBlankLinesSearched && has_arrived(ahead); ++ahead) {
    if (ahead >= lines_.size() || !trim(lines_[ahead]).empty()) return false;
  }
  return true;
}

std::string Lines::place() const { return fmt::format("{}, line {}", name_, number_); }

void Lines::read_more() {
  const size_t kept = undecoded_.size();
  undecoded_.resize(kept + kChunkBytes);
  ssize_t count = 0;
  do {
    count = read(descriptor_, undecoded_.data() + kept, kChunkBytes);
  } while (count < 0 && errno == EINTR);
  if (count < 0) fail(ErrorCode::Io, "cannot read {}: {}", name_, std::strerror(errno));
  undecoded_.resize(kept + count);

  if (!started_ && !converter_ &&
      (undecoded_.starts_with("\xFF\xFE") || undecoded_.starts_with("\xFE\xFF"))) {
    encoding_ = "UTF-16";
    converter_ = open_converter(encoding_);
  }
  started_ = true;
  decode();
  if (count > 0) return;
  if (!undecoded_.empty()) fail_to_decode(number_ + lines_.size());
  if (!unfinished_line_.empty()) lines_.push_back(std::move(unfinished_line_));
  ended_ = true;
}

void Lines::decode() {
  if (!converter_) {
    split(undecoded_);
    undecoded_.clear();
    return;
  }
  char* input = undecoded_.data();
  size_t input_left = undecoded_.size();
  for (int problem = E2BIG; problem == E2BIG;) {
    std::array<char, 4096> decoded;
    char* output = decoded.data();
    size_t output_left = decoded.size();
    problem = iconv(converter_, &input, &input_left, &output, &output_left) == SIZE_MAX ? errno : 0;
    split({decoded.data(), decoded.size() - output_left});
    if (problem == EILSEQ) fail_to_decode(number_ + lines_.size());
  }
  undecoded_.erase(0, undecoded_.size() - input_left);
}

void Lines::split(std::string_view text) {
  while (!text.empty()) {
    if (std::exchange(after_carriage_return_, false) && text.front() == '\n') text.remove_prefix(1);
    const size_t end =
        std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
    unfinished_line_.append(text.substr(0, end));
    if (end == text.size()) break;
    lines_.push_back(std::exchange(unfinished_line_, {}));
    after_carriage_return_ = text[end] == '\r';
    text.remove_prefix(end + 1);
  }
  if (unfinished_line_.size() > kMaxLineBytes) {
    fail(ErrorCode::TooLarge, "{}, line {}: longer than {} MiB; put one input on each line", name_,
         number_ + lines_.size(), kMaxLineBytes >> 20);
  }
}

void Lines::fail_to_decode(uint64_t line) const {
  fail(
      ErrorCode::BadInput,
      "{}, line {}: this is not {} text; save the file as UTF-8, or name its encoding with --encoding (Excel "
      "on Windows often writes --encoding cp1252)",
      name_, line, encoding_.empty() ? "UTF-8" : encoding_);
}

}  // namespace textlite::io
