#include "android/runtime/rules/regexes.h"

#include <zlib.h>

#include <chrono>
#include <ctime>

#include "android/runtime/icu.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

// Android's largest model has 330 patterns, in 200 kB. The longest has 7 kB.
constexpr size_t kMostPatterns = 4096;
constexpr size_t kLongestPattern = 64'000;
constexpr size_t kMostPatternBytes = 2'000'000;

/// Processor time, so that a busy machine gives the same answers. Android's rules need about a hundredth.
class SearchClock {
 public:
  explicit SearchClock(size_t text_length) : allowance_(kForAnyText + text_length * kForEachCharacter) {}

  /// ICU calls these after many steps of backtracking, and at each place where a match might start.
  static UBool after_steps(const void* clock, int32_t /*steps*/) { return self(clock).has_time(); }
  static UBool at_start(const void* clock, int64_t /*index*/) {
    return ++self(clock).starts_ % kStartsBetweenLooks != 0 || self(clock).has_time();
  }

 private:
  static constexpr std::chrono::milliseconds kForAnyText{50};
  static constexpr std::chrono::microseconds kForEachCharacter{20};
  static constexpr size_t kStartsBetweenLooks = 64;

  static SearchClock& self(const void* clock) { return *static_cast<SearchClock*>(const_cast<void*>(clock)); }

  /// Reading the clock is a system call, so it starts at the first look, which short searches never reach.
  bool has_time() {
    timespec reading{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &reading);
    const auto now = std::chrono::seconds(reading.tv_sec) + std::chrono::nanoseconds(reading.tv_nsec);
    if (!deadline_) deadline_ = now + allowance_;
    return now < *deadline_;
  }

  std::chrono::nanoseconds allowance_;
  std::optional<std::chrono::nanoseconds> deadline_;
  size_t starts_ = 0;
};

}  // namespace

std::optional<int32_t> value_of_digits(std::u32string_view digits) {
  constexpr size_t kMostDigits = 10;
  if (digits.empty() || digits.size() > kMostDigits) return std::nullopt;
  int64_t value = 0;
  for (const char32_t digit : digits) {
    if (!u_isdigit(digit)) return std::nullopt;
    value = value * 10 + u_charDigitValue(digit);
  }
  return value <= INT32_MAX ? std::optional<int32_t>(value) : std::nullopt;
}

void CloseRegex::operator()(URegularExpression* regex) const { uregex_close(regex); }

RegexReader::RegexReader() : stream_(std::make_unique<z_stream>()) {
  if (inflateInit(stream_.get()) != Z_OK) throw std::bad_alloc();
}

RegexReader::~RegexReader() { inflateEnd(stream_.get()); }

std::string RegexReader::inflated(const wire::Compressed& compressed) {
  const std::span<const uint8_t> bytes = bytes_of(compressed.bytes());
  const uint32_t size = compressed.size();
  // With a byte to spare, zlib reads the slice to its end, and a pattern that is too long shows.
  std::string pattern(std::min<size_t>(size, kLongestPattern) + 1, '\0');
  stream_->next_in = const_cast<Bytef*>(bytes.data());
  stream_->avail_in = bytes.size();
  stream_->next_out = reinterpret_cast<Bytef*>(pattern.data());
  stream_->avail_out = pattern.size();
  const int status = inflate(stream_.get(), Z_SYNC_FLUSH);
  pattern.resize(pattern.size() - stream_->avail_out);
  if ((status != Z_OK && status != Z_STREAM_END) ||
      (pattern.size() != size && pattern.size() <= kLongestPattern)) {
    fail(ErrorCode::Damaged, "the compressed pattern {} is damaged; get the file again", count_);
  }
  return pattern;
}

Regex RegexReader::read(const flatbuffers::String* text, const wire::Compressed* compressed,
                        std::string_view label) {
  const std::string pattern =
      or_empty(compressed).bytes() != nullptr ? inflated(*compressed) : std::string(text_of(text));
  total_bytes_ += pattern.size();
  if (count_ >= kMostPatterns || pattern.size() > kLongestPattern || total_bytes_ > kMostPatternBytes) {
    fail(ErrorCode::TooLarge, "its patterns are over the limits: {} of them, {} bytes each and {} in all",
         kMostPatterns, kLongestPattern, kMostPatternBytes);
  }
  if (pattern.empty() || utf8::find_invalid(pattern) != std::string_view::npos) {
    fail(ErrorCode::Damaged, "pattern {} ({}) is empty or not UTF-8; get the file again", count_, label);
  }
  const Text units(pattern);
  UErrorCode status = U_ZERO_ERROR;
  RegexHandle compiled(
      uregex_open(units.utf16().data(), static_cast<int32_t>(units.utf16().size()), 0, nullptr, &status));
  const int32_t groups = uregex_groupCount(compiled.get(), &status) + 1;
  if (U_FAILURE(status)) {
    fail(ErrorCode::Damaged, "pattern {} ({}) is not a regular expression: {}", count_, label,
         u_errorName(status));
  }
  return {std::move(compiled), count_++, label, groups};
}

std::optional<Span> Match::group(int32_t number) const {
  UErrorCode status = U_ZERO_ERROR;
  const Span units{uregex_start(matcher_, number, &status), uregex_end(matcher_, number, &status)};
  if (U_FAILURE(status) || units.start < 0 || units.end < units.start) return std::nullopt;
  return text_.from_utf16(units);
}

URegularExpression* Matchers::matcher_for(const Regex& regex) {
  if (matchers_.size() <= regex.number) matchers_.resize(regex.number + 1);
  RegexHandle& matcher = matchers_[regex.number];
  if (!matcher) {
    UErrorCode status = U_ZERO_ERROR;
    matcher.reset(uregex_clone(regex.compiled.get(), &status));
    if (U_FAILURE(status)) throw std::bad_alloc();
  }
  return matcher.get();
}

void Matchers::search(const Regex& regex, const Text& text, Reach reach,
                      FunctionRef<void(const Match&)> receive) {
  if (std::ranges::find(abandoned_, &regex) != abandoned_.end()) return;
  URegularExpression* matcher = matcher_for(regex);
  SearchClock clock(text.utf16().size());
  UErrorCode status = U_ZERO_ERROR;
  uregex_setText(matcher, text.utf16().data(), static_cast<int32_t>(text.utf16().size()), &status);
  uregex_setMatchCallback(matcher, SearchClock::after_steps, &clock, &status);
  uregex_setFindProgressCallback(matcher, SearchClock::at_start, &clock, &status);
  while (reach == Reach::WholeText ? uregex_matches(matcher, 0, &status)
                                   : uregex_findNext(matcher, &status)) {
    receive(Match(matcher, text));
    if (reach != Reach::Every) break;
    if (!SearchClock::at_start(&clock, 0)) status = U_REGEX_TIME_OUT;
  }
  // ICU's limit on memory for backtracking ends a search in the same way.
  if (U_FAILURE(status)) abandoned_.push_back(&regex);
}

std::vector<std::string_view> Matchers::abandoned() const {
  std::vector<std::string_view> labels;
  for (const Regex* regex : abandoned_) {
    if (std::ranges::find(labels, regex->label) == labels.end()) labels.push_back(regex->label);
  }
  return labels;
}

}  // namespace textlite::android
