#include "mutator.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

namespace textlite::fuzz {
namespace {

using Random = std::minstd_rand;

// Those from 2^28 wrap a 32-bit size when they are multiplied. The last five are the floats infinity, NaN,
// the largest, the smallest and -1.
constexpr uint32_t kEdgeWords[] = {0,          1,          2,          3,          4,
                                   7,          8,          255,        256,        65535,
                                   65536,      1 << 24,    1 << 28,    1 << 29,    (1 << 30) + 1,
                                   0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFE, 0x7F800000,
                                   0x7FC00000, 0x7F7FFFFF, 0x00800000, 0xBF800000};
constexpr std::string_view kEdgeValues[] = {
    "0",     "1",        "-1",          "2",          "3",
    "65536", "16777216", "2147483647",  "4294967296", "9223372036854775807",
    "1e39",  "null",     "true",        "false",      "[]",
    "{}",    "\"\"",     "\"\\u0000\"", "0.5",        "[[1]]"};

/// The file keeps its length: one field gets a value at an edge, near its own, or from elsewhere.
void mutate_word(std::span<uint8_t> bytes, Random& random) {
  const auto any_word = [&] { return bytes.data() + random() % (bytes.size() / 4) * 4; };
  uint8_t* place = any_word();
  uint32_t word = 0;
  // Sizes, indexes and offsets are small, and weights seldom are.
  for (int attempt = 0; attempt < 4; ++attempt, place = any_word()) {
    std::memcpy(&word, place, 4);
    if (word + 1 < 1 << 16) break;
  }
  std::memcpy(&word, place, 4);
  switch (random() % 6) {
    case 0:
      word = kEdgeWords[random() % std::size(kEdgeWords)];
      break;
    case 1:
      word += random() % 9 - 4;
      break;
    case 2:
      word ^= 1U << random() % 32;
      break;
    case 3:
      std::memcpy(&word, any_word(), 4);
      break;
    case 4:
      word = random() % 32;
      break;
    default:
      place[random() % 4] = random() % 2 ? random() % 20 : random();
      return;
  }
  std::memcpy(place, &word, 4);
}

/// Some value or key of JSON, or some field of a table.
std::string_view any_token(std::string_view text, Random& random) {
  constexpr std::string_view kSeparators = " \t\n,:[]{}";
  const size_t inside = text.find_first_not_of(kSeparators, random() % text.size());
  if (inside == text.npos) return text.substr(0, 0);
  const size_t start = text.find_last_of(kSeparators, inside) + 1;
  return text.substr(start, text.find_first_of(kSeparators, inside) - start);
}

size_t mutate_token(std::span<uint8_t> room, std::string_view text, Random& random) {
  const std::string_view old = any_token(text, random);
  const std::string_view fresh =
      random() % 2 ? any_token(text, random) : kEdgeValues[random() % std::size(kEdgeValues)];
  const std::string changed = std::string(text).replace(old.data() - text.data(), old.size(), fresh);
  if (changed.size() > room.size()) return 0;
  std::memcpy(room.data(), changed.data(), changed.size());
  return changed.size();
}

}  // namespace

size_t mutate_in_form(std::span<uint8_t> room, size_t size, uint32_t seed) {
  Random random(seed);
  if (size < 8 || random() % 12 == 0) return 0;
  const std::string_view text(reinterpret_cast<const char*>(room.data()), size);
  const std::string_view nearby = text.substr(random() % size, 400);
  if (nearby.find('\0') == nearby.npos && !text.substr(4).starts_with("TFL3")) {
    return random() % 3 ? mutate_token(room, text, random) : 0;
  }
  mutate_word(room.first(size), random);
  return size;
}

}  // namespace textlite::fuzz
