#include "android/runtime/annotator/span_features.h"

#include <farmhash.h>
#include <unicode/uchar.h>

#include "android/runtime/annotator/file.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

namespace feature_field {
enum Options {
  kNgramSizes = 5,
  kLongestWord = 6,
  kCountsCodePoints = 7,
  kCaseFlag = 8,
  kSelectionFlag = 9,
  kPatternFlags = 10,
  kZeroesDigits = 11,
  kLowersCase = 12,
  kOneLineOnly = 16,
  kSupported = 21,
  kSupportedShare = 23,
  kVersion = 24,
  kBounds = 28,
  kAllowedNgrams = 29,
};
enum Bounds { kEnabled, kBefore, kFirst, kLast, kAfter, kMean, kLength };
}  // namespace feature_field

constexpr int32_t kMostContextTokens = 64;

void refuse_other_features(const FlatTable& options) {
  const std::pair<bool, const char*> features[] = {
      {options.flag(feature_field::kSelectionFlag), "the selection mask feature"},
      {!options.texts(feature_field::kPatternFlags).empty(), "the regular expression feature"},
      {options.flag(feature_field::kOneLineOnly), "reading only the line with the click"},
      {!options.texts(feature_field::kAllowedNgrams).empty(), "a list of allowed character n-grams"},
      {!options.table(feature_field::kBounds).flag(feature_field::kEnabled),
       "a network without bounds-sensitive features"},
      {options.integer(feature_field::kVersion) != 2, "a feature version other than 2"}};
  for (const auto& [is_used, name] : features) {
    if (is_used) fail(ErrorCode::Unsupported, "{} is not implemented", name);
  }
}

}  // namespace

int32_t checked_option(std::string_view name, int32_t value, int32_t lowest, int32_t highest) {
  if (value < lowest || value > highest) {
    fail(ErrorCode::Damaged, "{} is {}, but must be from {} to {}", name, value, lowest, highest);
  }
  return value;
}

SpanFeatures::SpanFeatures(const FlatTable& options, const BucketTable& table)
    : table_(table),
      tokenizer_(options),
      supported_(options.tables(feature_field::kSupported)),
      least_supported_share_(options.real(feature_field::kSupportedShare)),
      buckets_(options.integer(annotator_file::kBuckets)),
      ngram_sizes_(options.numbers<int32_t>(feature_field::kNgramSizes)),
      longest_word_(options.integer(feature_field::kLongestWord, 20)),
      counts_code_points_(options.flag(feature_field::kCountsCodePoints)),
      has_case_flag_(options.flag(feature_field::kCaseFlag)),
      zeroes_digits_(options.flag(feature_field::kZeroesDigits)),
      lowers_case_(options.flag(feature_field::kLowersCase)) {
  refuse_other_features(options);
  const ngrams::Matrix& matrix = table.matrix();
  if (options.integer(annotator_file::kEmbeddingWidth) != matrix.columns ||
      options.integer(annotator_file::kEmbeddingBits, 8) != matrix.bits) {
    fail(ErrorCode::Damaged, "it disagrees with the other network on the embedding's width or bits");
  }
  checked_option("the embedding's width", matrix.columns, 1, 1024);
  checked_option("the number of buckets", buckets_, 1, table.buckets());
  checked_option("the longest word", longest_word_, 0, 1024);
  checked_option("the number of n-gram sizes", static_cast<int32_t>(ngram_sizes_.size()), 0, 32);
  for (const int32_t size : ngram_sizes_) checked_option("an n-gram's size", size, 1, 64);

  const FlatTable bounds = options.table(feature_field::kBounds);
  const auto token_count = [&](int field) {
    return checked_option("a number of context tokens", bounds.integer(field), 0, kMostContextTokens);
  };
  tokens_before_ = token_count(feature_field::kBefore);
  first_tokens_ = token_count(feature_field::kFirst);
  last_tokens_ = token_count(feature_field::kLast);
  tokens_after_ = token_count(feature_field::kAfter);
  has_mean_ = bounds.flag(feature_field::kMean);
  has_length_ = bounds.flag(feature_field::kLength);

  padding_.resize(token_size());
  embed_token("", padding_);
}

size_t SpanFeatures::span_size() const {
  const size_t slots = tokens_before_ + first_tokens_ + last_tokens_ + tokens_after_ + (has_mean_ ? 1 : 0);
  return slots * token_size() + (has_length_ ? 1 : 0);
}

bool SpanFeatures::supports(const Text& text, std::span<const Span> tokens) const {
  size_t supported = 0;
  size_t total = 0;
  for (const Span token : tokens) {
    supported += supported_.count_inside(text.code_points(token));
    total += token.size();
  }
  return static_cast<float>(supported) / static_cast<float>(std::max<size_t>(total, 1)) >=
         least_supported_share_;
}

std::u32string SpanFeatures::normalized(std::string_view token) const {
  std::u32string word;
  for (size_t position = 0; position < token.size();) {
    char32_t unit =
        counts_code_points_ ? utf8::next(token, position) : static_cast<uint8_t>(token[position++]);
    if (counts_code_points_ || unit < 0x80) {
      if (zeroes_digits_ && u_isdigit(unit)) unit = '0';
      if (lowers_case_ && u_isupper(unit)) unit = u_tolower(unit);
    }
    word += unit;
  }
  const size_t half = longest_word_ / 2;
  if (word.size() > (counts_code_points_ ? 2 * half : longest_word_)) {
    word.replace(half, word.size() - 2 * half, U"\1");
  }
  return U'^' + word + U'$';
}

std::vector<int32_t> SpanFeatures::buckets_of(std::string_view token) const {
  const auto bucket_of = [&](std::string_view ngram) {
    return static_cast<int32_t>(util::Fingerprint64(ngram.data(), ngram.size()) % buckets_);
  };
  if (token.empty()) return {bucket_of("<PAD>")};

  std::string bytes;
  std::vector<size_t> boundaries = {0};
  for (const char32_t unit : normalized(token)) {
    counts_code_points_ ? utf8::append(bytes, unit) : bytes.push_back(static_cast<char>(unit));
    boundaries.push_back(bytes.size());
  }
  if (ngram_sizes_.empty()) return {bucket_of(bytes)};

  std::vector<int32_t> buckets;
  for (const size_t size : ngram_sizes_) {
    const size_t margin = size == 1 ? 1 : 0;  // '^' and '$' alone say nothing
    for (size_t first = margin; first + size + margin < boundaries.size(); ++first) {
      const size_t start = boundaries[first];
      buckets.push_back(bucket_of(std::string_view(bytes).substr(start, boundaries[first + size] - start)));
    }
  }
  return buckets;
}

void SpanFeatures::embed_token(std::string_view token, std::span<float> vector) const {
  table_.add_embedding(buckets_of(token), vector.first(table_.matrix().columns));
  if (!has_case_flag_) return;
  size_t position = 0;
  const char32_t initial = token.empty() ? 0 : utf8::next(token, position);
  vector.back() = (counts_code_points_ || initial < 0x80) && u_isupper(initial) ? 1 : -1;
}

void SpanFeatures::append_span(std::span<const float* const> token_vectors, Span tokens,
                               std::vector<float>& out) const {
  const size_t size = token_size();
  const auto append_slots = [&](Span slots, Span visible) {
    for (int32_t slot = slots.start; slot < slots.end; ++slot) {
      const float* vector = visible.contains({slot, slot + 1}) ? token_vectors[slot] : padding_.data();
      out.insert(out.end(), vector, vector + size);
    }
  };
  const auto token_count = static_cast<int32_t>(token_vectors.size());
  append_slots({tokens.start - tokens_before_, tokens.start + first_tokens_}, {0, tokens.end});
  append_slots({tokens.end - last_tokens_, tokens.end + tokens_after_}, {tokens.start, token_count});

  const auto length = static_cast<float>(tokens.size());
  if (has_mean_) {
    out.resize(out.size() + size);
    const std::span<float> mean = std::span(out).last(size);
    for (const float* vector : token_vectors.subspan(tokens.start, tokens.size())) {
      for (size_t index = 0; index < size; ++index) mean[index] += vector[index] / length;
    }
  }
  if (has_length_) out.push_back(length);
}

std::vector<const float*> TokenVectors::of(std::span<const Span> tokens) {
  std::vector<const float*> vectors;
  vectors.reserve(tokens.size());
  for (const Span token : tokens) {
    const auto [entry, is_new] = known_.try_emplace(text_.utf8(token), features_.token_size());
    if (is_new) features_.embed_token(entry->first, entry->second);
    vectors.push_back(entry->second.data());
  }
  return vectors;
}

}  // namespace textlite::android
