#include "device/ngrams/ngram_hash.h"

#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/kernels/kernel_table.h"

namespace textlite::ngrams {
namespace {

constexpr size_t kMaxNGramGroups = 64;
constexpr int32_t kMaxNGramLength = 256;
constexpr size_t kMaxNGramTokens = size_t{1} << 28;
constexpr size_t kMaxTokenBytes = 4;
constexpr size_t kWordBytes = sizeof(uint64_t);

uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, kWordBytes);
  return word;
}

/// MurmurHash64A. It reads whole words, so up to 7 bytes past the end.
inline uint64_t murmur_hash(const char* bytes, size_t size, uint64_t seed) {
  constexpr uint64_t kMultiplier = kernels::kMurmurMultiplier;
  const auto stir = [](uint64_t value) { return value ^ (value >> kernels::kMurmurShift); };
  uint64_t hash = seed ^ (size * kMultiplier);
  for (; size >= kWordBytes; size -= kWordBytes, bytes += kWordBytes) {
    hash = (hash ^ (stir(load_word(bytes) * kMultiplier) * kMultiplier)) * kMultiplier;
  }
  if (size > 0) hash = (hash ^ (load_word(bytes) & (~uint64_t{0} >> (64 - 8 * size)))) * kMultiplier;
  return stir(stir(hash) * kMultiplier);
}

template <typename Reduce>
void hash_ngrams(const NGramTokens tokens, int32_t length, uint64_t seed, uint64_t buckets, int32_t* ids,
                 Reduce reduce) {
  int32_t token = 0;
  if (tokens.starts[tokens.count] == tokens.count) {  // one byte a token: the size is the same for most
    const int32_t windows = std::max(tokens.count - length + 1, 0);
    const auto hash_windows = kernels::active_kernels().hash_windows;
    if (hash_windows) token = hash_windows({tokens.bytes, windows, length, seed, buckets}, ids);
    for (; token + length <= tokens.count; ++token) {
      ids[token] = reduce(murmur_hash(tokens.bytes + token, length, seed)) + 1;
    }
  }
  for (; token < tokens.count; ++token) {
    const uint32_t start = tokens.starts[token];
    const uint32_t end = tokens.starts[std::min(token + length, tokens.count)];
    ids[token] = reduce(murmur_hash(tokens.bytes + start, end - start, seed)) + 1;
  }
}

size_t utf8_size(char32_t code_point) {
  return 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

}  // namespace

NGramHash::NGramHash(NGramHashOptions options) : options_(std::move(options)) {
  const auto& [seed, lengths, sizes, max_splits, lowercase] = options_;
  if (lengths.empty() || lengths.size() != sizes.size() || lengths.size() > kMaxNGramGroups) {
    fail(ErrorCode::Damaged, "needs as many vocab_sizes as ngram_lengths, from 1 to {}, but has {} and {}",
         kMaxNGramGroups, sizes.size(), lengths.size());
  }
  if (std::ranges::min(lengths) < 1 || std::ranges::max(lengths) > kMaxNGramLength) {
    fail(ErrorCode::Damaged, "ngram_lengths must be from 1 to {}", kMaxNGramLength);
  }
  if (std::ranges::min(sizes) < 1 || max_splits < 1) {
    fail(ErrorCode::Damaged, "vocab_sizes and max_splits must be positive");
  }
}

size_t NGramHash::max_tokens(std::string_view text) const {
  return std::min({text.size() + 2, std::max<size_t>(options_.max_splits, 2), kMaxNGramTokens});
}

size_t NGramHash::scratch_bytes(std::string_view text) const {
  return (max_tokens(text) + 1) * (sizeof(uint32_t) + kMaxTokenBytes) + kWordBytes;
}

NGramTokens NGramHash::split(std::string_view text, void* scratch) const {
  const size_t limit = max_tokens(text);
  auto* starts = static_cast<uint32_t*>(scratch);
  char* bytes = reinterpret_cast<char*>(starts + limit + 1);
  size_t count = 0;
  uint32_t size = 0;
  const auto add = [&](char token) {
    starts[count++] = size;
    bytes[size++] = token;
  };
  const char case_bit = options_.lowercase_input ? 0x20 : 0;

  add('^');
  // MediaPipe reads as many bytes of the lower-cased text as the original has. So a text that grew is cut,
  // and one that shrank gains spaces.
  size_t position = 0;
  for (size_t walked = 0; walked < text.size() && count + 1 < limit;) {
    const char lead = position < text.size() ? text[position] : ' ';
    if ((lead & 0x80) == 0) {
      const bool is_letter = static_cast<uint8_t>((lead | 0x20) - 'a') < 26;
      add(is_letter ? static_cast<char>(lead | case_bit) : ' ');
      ++position;
      ++walked;
      continue;
    }
    const char32_t character = utf8::next(text, position);
    const char32_t lower = ngram_lower_letter(character);
    const char32_t token = lower != 0 && options_.lowercase_input ? lower : character;
    walked += utf8_size(token);
    if (walked > text.size()) break;
    if (lower == 0) {
      add(' ');
    } else {
      starts[count++] = size;
      size += utf8proc_encode_char(static_cast<utf8proc_int32_t>(token),
                                   reinterpret_cast<uint8_t*>(bytes + size));
    }
  }
  add('$');
  starts[count] = size;
  std::memset(bytes + size, 0, kWordBytes);
  return {bytes, starts, static_cast<int32_t>(count)};
}

void NGramHash::write_ids(const NGramTokens& tokens, int32_t group, int32_t* ids) const {
  const int32_t length = options_.ngram_lengths[group];
  const auto buckets = static_cast<uint64_t>(options_.vocab_sizes[group]);
  if (std::has_single_bit(buckets)) {
    return hash_ngrams(tokens, length, options_.seed, buckets, ids,
                       [buckets](uint64_t hash) { return static_cast<int32_t>(hash & (buckets - 1)); });
  }
#ifdef __SIZEOF_INT128__
  // Barrett's reduction: the estimate of the quotient is at most one too low.
  const uint64_t reciprocal = ~uint64_t{0} / buckets;
  hash_ngrams(tokens, length, options_.seed, buckets, ids, [=](uint64_t hash) {
    const uint64_t rest = hash - static_cast<uint64_t>((__uint128_t{hash} * reciprocal) >> 64) * buckets;
    return static_cast<int32_t>(std::min(rest, rest - buckets));
  });
#else
  hash_ngrams(tokens, length, options_.seed, buckets, ids,
              [buckets](uint64_t hash) { return static_cast<int32_t>(hash % buckets); });
#endif
}

}  // namespace textlite::ngrams
