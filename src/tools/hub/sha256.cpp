// FIPS 180-4. No library that textlite links exports a SHA-256, and it only has to catch a damaged download.
#include "tools/hub/sha256.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace textlite::hub {
namespace {

constexpr size_t kBlockBytes = 64;
using HashState = std::array<uint32_t, 8>;
using RoundWords = std::array<uint32_t, 64>;

/// The standard's constants: the first 32 bits of the fractions of the roots of the first primes.
template <typename Words>
Words fractions_of_roots(double degree) {
  Words words{};
  for (size_t found = 0, number = 2; found < words.size(); ++number) {
    size_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    const double root = std::pow(static_cast<double>(number), 1 / degree);
    words[found++] = static_cast<uint32_t>(std::ldexp(root - std::floor(root), 32));
  }
  return words;
}

RoundWords message_schedule(const char* block) {
  RoundWords words{};
  for (size_t at = 0; at < kBlockBytes; ++at)
    words[at / 4] = words[at / 4] << 8 | static_cast<uint8_t>(block[at]);
  for (size_t at = 16; at < words.size(); ++at) {
    const uint32_t early = words[at - 15];
    const uint32_t late = words[at - 2];
    words[at] = words[at - 16] + (std::rotr(early, 7) ^ std::rotr(early, 18) ^ early >> 3) + words[at - 7] +
                (std::rotr(late, 17) ^ std::rotr(late, 19) ^ late >> 10);
  }
  return words;
}

void compress_blocks(HashState& state, std::string_view blocks) {
  static const auto kRoundConstants = fractions_of_roots<RoundWords>(3);
  for (; !blocks.empty(); blocks.remove_prefix(kBlockBytes)) {
    const RoundWords words = message_schedule(blocks.data());
    HashState working = state;
    for (size_t round = 0; round < words.size(); ++round) {
      const auto [a, b, c, d, e, f, g, h] = working;
      const uint32_t t1 = h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) + ((e & f) ^ (~e & g)) +
                          kRoundConstants[round] + words[round];
      const uint32_t t2 =
          (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      working = {t1 + t2, a, b, c, d + t1, e, f, g};
    }
    for (size_t at = 0; at < state.size(); ++at) state[at] += working[at];
  }
}

}  // namespace

std::string sha256(std::string_view bytes) {
  const size_t whole = bytes.size() / kBlockBytes * kBlockBytes;
  std::string tail(bytes.substr(whole));
  tail += '\x80';
  while (tail.size() % kBlockBytes != kBlockBytes - 8) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(uint64_t{bytes.size()} * 8 >> shift);

  auto state = fractions_of_roots<HashState>(2);
  compress_blocks(state, bytes.substr(0, whole));
  compress_blocks(state, tail);
  std::string digits;
  for (const uint32_t word : state) digits += fmt::format("{:08x}", word);
  return digits;
}

}  // namespace textlite::hub
