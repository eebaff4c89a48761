#include <algorithm>
#include <map>
#include <optional>

#include "device/langid/words.h"
#include "tools/languages/tables.h"

namespace textlite::languages {
namespace {

/// With larger codes, the hash of an n-gram would pass 31 bits.
constexpr int64_t kMostCodes = 8000;
constexpr int32_t kNoKey = -(1 << 20);

/// By the letters' ids.
using CodesOfIds = std::map<int32_t, int32_t>;

/// Hash and displace: each bucket, the fullest first, is shifted until all its ids fall on free slots.
bool place_letters(const CodesOfIds& codes, std::vector<int32_t>& shifts, std::vector<int32_t>& keys) {
  std::vector<std::vector<int32_t>> buckets(shifts.size());
  for (const auto& [id, code] : codes) buckets[id % shifts.size()].push_back(id);
  std::ranges::stable_sort(buckets, std::greater(), [](const auto& ids) { return ids.size(); });
  for (const std::vector<int32_t>& ids : buckets) {
    if (ids.empty()) break;
    int32_t& shift = shifts[ids[0] % shifts.size()];
    const auto key_of = [&](int32_t id) -> int32_t& { return keys[(id + shift) % keys.size()]; };
    while (!std::ranges::all_of(ids, [&](int32_t id) { return key_of(id) == kNoKey; })) {
      if (++shift == keys.size()) return false;
    }
    for (const int32_t id : ids) {
      if (key_of(id) != kNoKey) return false;
      key_of(id) = id + codes.at(id);
    }
  }
  return true;
}

/// The commonest first. A script of one language gets all its letters, such as Korean's lone consonants.
std::vector<std::pair<char32_t, TrainingWords::LetterUse>> ranked_letters(const TrainingWords& vocabulary) {
  constexpr char32_t kLastOfSmallScripts = 0x318E;
  constexpr float kRare = 1e-5F;
  std::map<char32_t, TrainingWords::LetterUse> uses(vocabulary.letter_uses.begin(),
                                                    vocabulary.letter_uses.end());
  for (char32_t letter = 0; letter <= kLastOfSmallScripts; ++letter) {
    const auto [first, end] = vocabulary.classes_of(script_of(letter));
    if (end - first == 1 && langid::is_in_word(letter)) uses.insert({letter, {script_of(letter), kRare}});
  }
  std::vector<std::pair<char32_t, TrainingWords::LetterUse>> letters(uses.begin(), uses.end());
  std::ranges::stable_sort(letters, std::greater(), [](const auto& each) { return each.second.frequency; });
  return letters;
}

}  // namespace

void fill_letter_tables(const TrainingWords& vocabulary, int64_t max_bytes, WordTables& tables) {
  const auto letters = ranked_letters(vocabulary);
  const auto class_scripts = tables.class_scripts.data.as<int32_t>();
  const auto unknown = static_cast<uint8_t>(class_scripts.back());
  // Code 0 is of no script. Then comes one for each script, which its rare letters share.
  std::vector<uint8_t> code_scripts = {static_cast<uint8_t>(unknown + 1)};
  for (uint8_t script = 0; script < unknown; ++script) code_scripts.push_back(script);
  CodesOfIds codes;
  for (const char32_t gap : U"^ $" + std::u32string(langid::kApostrophes))
    codes[langid::LetterCodes::id_of(gap)] = 0;
  for (const auto& [letter, use] : io::at_most(max_bytes / 50, letters)) {
    const auto [first, end] = vocabulary.classes_of(use.script);
    const bool has_own_code =
        end - first > 1 && std::ssize(code_scripts) < std::min(max_bytes / 160, kMostCodes);
    codes.insert({langid::LetterCodes::id_of(letter),
                  has_own_code ? static_cast<int32_t>(code_scripts.size()) : 1 + class_scripts[first]});
    if (has_own_code) code_scripts.push_back(static_cast<uint8_t>(class_scripts[first]));
  }
  code_scripts.push_back(unknown);
  tables.code_scripts = table_of(std::move(code_scripts));

  for (size_t slots = codes.size() + codes.size() / 12;; ++slots) {
    std::vector<int32_t> shifts(codes.size() / 4 + 1);
    std::vector<int32_t> keys(slots, kNoKey);
    if (!place_letters(codes, shifts, keys)) continue;
    tables.letter_shifts = table_of(std::move(shifts));
    tables.letter_keys = table_of(std::move(keys));
    return;
  }
}

std::vector<int32_t> codes_of_spaces(const TrainingWords& vocabulary, const WordTables& tables) {
  const auto class_scripts = tables.class_scripts.data.as<int32_t>();
  const int32_t sign = langid::LetterCodes(tables).code_of(kAnyVowelSign);
  std::vector<int32_t> codes(class_scripts.back() + 2);
  for (size_t i = 0; i < class_scripts.size(); ++i) {
    const bool is_first = i == 0 || class_scripts[i] != class_scripts[i - 1];
    if (is_first && vocabulary.has_vowel_signs(vocabulary.classes[i].script)) codes[class_scripts[i]] = sign;
  }
  return codes;
}

}  // namespace textlite::languages
