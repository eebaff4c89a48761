#include "android/runtime/language/features.h"

#include <algorithm>
#include <utility>

#include "android/runtime/language/character_tables.h"
#include "android/runtime/language/parameters.h"
#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/graph/dtype.h"

namespace textlite::android {
namespace {

constexpr size_t kMaxLanguageTextBytes = size_t{256} << 20;

size_t length_from_lead(uint8_t lead) { return lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4; }

bool is_ascii_letter(uint8_t byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

/// Writes a character of several bytes in lower case, or as it is if it is malformed. Returns its end.
char* write_lower_case(std::string_view character, const CharacterTables& tables, char* out) {
  const char32_t code_point = payload_of(character);
  const char32_t lower = tables.lower_case(code_point);
  std::string encoded;
  if (lower != code_point && utf8::find_invalid(character) == std::string_view::npos) {
    utf8::append(encoded, lower);
    character = encoded;
  }
  for (const char byte : character) *out++ = byte;
  return out;
}

constexpr int kFewScriptCount = 12;
constexpr int kLongestNgram = 64;

LanguageFeature ngram_feature(const Parameters& arguments) {
  if (!arguments.flag("include_terminators")) {
    fail(ErrorCode::Unsupported, "n-grams without include_terminators=true are not implemented");
  }
  for (const char* name : {"include_spaces", "use_equal_weight"}) {
    if (arguments.flag(name)) fail(ErrorCode::Unsupported, "n-grams with {}=true are not implemented", name);
  }
  return {LanguageFeature::Kind::Ngrams, arguments.integer("id_dim", 10000, 1, INT32_MAX),
          arguments.integer("size", 3, 1, kLongestNgram)};
}

LanguageFeature script_feature(const Parameters& arguments) {
  const int32_t supported = arguments.integer("num_supported_scripts", 172, 1, INT32_MAX);
  const std::string_view detector = arguments.text("script_detector_name", "tiny-script-detector");
  if (detector == "tiny-script-detector") {
    return {LanguageFeature::Kind::FewScripts, std::min(supported, kFewScriptCount)};
  }
  if (detector == "approx-unicode-script-detector") {
    return {LanguageFeature::Kind::Scripts, std::min(supported, CharacterTables::kScriptCount)};
  }
  fail(ErrorCode::Unsupported, "the script detector '{}' is not implemented", detector);
}

/// Reads `name` or `name(key=value,…)` from the start of `rest`, and steps past it.
LanguageFeature take_feature(std::string_view& rest) {
  const std::string_view name = rest.substr(0, rest.find_first_of("( \t\r\n"));
  rest = trimmed(rest.substr(name.size()));
  Parameters arguments;
  if (rest.starts_with('(')) {
    const size_t close = rest.find(')');
    if (close == std::string_view::npos) fail(ErrorCode::Damaged, "the feature '{}' lacks its ')'", name);
    arguments = Parameters::of_list(rest.substr(1, close - 1));
    rest = trimmed(rest.substr(close + 1));
  }
  if (name == "continuous-bag-of-ngrams") return ngram_feature(arguments);
  if (name == "continuous-bag-of-relevant-scripts") return script_feature(arguments);
  fail(ErrorCode::Unsupported, "the feature '{}' is not implemented", name);
}

/// MurmurHash2 with Android's seed. It reads up to four bytes past the end.
uint32_t hash_ngram(const char* bytes, uint32_t size) {
  constexpr uint32_t kMultiplier = 0x5BD1E995;
  uint32_t hash = 0xBEEF ^ size;
  for (; size >= 4; size -= 4, bytes += 4) {
    const uint32_t word = load_element<uint32_t>(bytes) * kMultiplier;
    hash = hash * kMultiplier ^ (word ^ word >> 24) * kMultiplier;
  }
  if (size > 0) hash = (hash ^ (load_element<uint32_t>(bytes) & ((1U << 8 * size) - 1))) * kMultiplier;
  hash = (hash ^ hash >> 13) * kMultiplier;
  return hash ^ hash >> 15;
}

/// Seven scripts by their range; any other character counts under its length in bytes.
int one_of_few_scripts(std::string_view character) {
  struct Range {
    size_t length;
    char32_t first;
    char32_t last;
  };
  constexpr int kFirstScript = 5;
  constexpr Range kRanges[] = {{2, 0x370, 0x3FF},  {2, 0x400, 0x4FF},   {2, 0x590, 0x5FF},
                               {2, 0x600, 0x6FF},  {3, 0x1100, 0x11FF}, {3, 0x3041, 0x309F},
                               {3, 0x30A0, 0x30FF}};
  const char32_t code_point = payload_of(character);
  for (const Range& range : kRanges) {
    if (character.size() == range.length && code_point >= range.first && code_point <= range.last) {
      return kFirstScript + static_cast<int>(&range - kRanges);
    }
  }
  return static_cast<int>(character.size());
}

/// Counts rows, and lists them as they first appear.
struct RowTally {
  uint32_t* counts;
  int32_t* seen;
  size_t distinct = 0;
  size_t total = 0;

  /// A branch on whether the row is new would be mispredicted half of the time.
  void add(int32_t row) {
    seen[distinct] = row;
    distinct += counts[row]++ == 0;
    ++total;
  }
};

RowTally tally_ngrams(const LanguageFeature& feature, const Words& words, RowTally tally) {
  const size_t size = feature.ngram_size;
  const uint32_t rows = feature.rows;
  const char* bytes = words.bytes();
  for (size_t word = 0; word < words.count(); ++word) {
    const std::span<const uint32_t> starts = words.boundaries(word);
    for (size_t first = 0; first + size < starts.size(); ++first) {
      tally.add(hash_ngram(bytes + starts[first], starts[first + size] - starts[first]) % rows);
    }
  }
  return tally;
}

RowTally tally_scripts(const LanguageFeature& feature, const Words& words, RowTally tally) {
  const CharacterTables& tables = CharacterTables::get();
  for (size_t word = 0; word < words.count(); ++word) {
    const std::span<const uint32_t> starts = words.boundaries(word);
    for (size_t letter = 1; letter + 2 < starts.size(); ++letter) {
      const std::string_view character(words.bytes() + starts[letter], starts[letter + 1] - starts[letter]);
      const int script = feature.kind == LanguageFeature::Kind::Scripts ? tables.script(payload_of(character))
                                                                        : one_of_few_scripts(character);
      if (script < feature.rows) tally.add(script);
    }
  }
  std::sort(tally.seen, tally.seen + tally.distinct);
  return tally;
}

}  // namespace

void Words::split(std::string_view text, bool lower_case) {
  if (text.size() > kMaxLanguageTextBytes) {
    fail(ErrorCode::TooLarge, "a text of {} bytes is over the limit of 256 MiB; split it", text.size());
  }
  // At worst, as in "a b", each two bytes become three, and the last word has no separator to replace.
  const size_t room = 2 * text.size() + 8;
  bytes_.resize(std::max(bytes_.size(), room));
  starts_.resize(std::max(starts_.size(), room));
  word_starts_.assign(1, 0);

  const CharacterTables& tables = CharacterTables::get();
  char* const first_byte = bytes_.data();
  char* out = first_byte;
  uint32_t* const first_start = starts_.data();
  uint32_t* start = first_start;
  bool in_word = false;
  const auto add_byte = [&](char byte) {
    *start++ = out - first_byte;
    *out++ = byte;
  };
  const auto close_word = [&] {
    if (!std::exchange(in_word, false)) return;
    add_byte('$');
    word_starts_.push_back(start - first_start);
  };

  while (!text.empty() && text[0] != '\0') {
    const size_t length = length_from_lead(text[0]);
    if (length > text.size()) break;
    const std::string_view character(text.data(), length);
    text.remove_prefix(length);
    if (length == 1 && !is_ascii_letter(character[0])) {
      close_word();
      continue;
    }
    if (!std::exchange(in_word, true)) add_byte('^');
    if (length == 1) {
      add_byte(lower_case ? character[0] | 0x20 : character[0]);
    } else {
      *start++ = out - first_byte;
      out = lower_case ? write_lower_case(character, tables, out) : std::ranges::copy(character, out).out;
    }
  }
  close_word();
  *start = out - first_byte;
}

std::string LanguageFeature::name() const {
  return kind == Kind::Ngrams ? fmt::format("{}-grams", ngram_size) : "scripts";
}

std::vector<std::vector<LanguageFeature>> parse_features(std::string_view description) {
  std::vector<std::vector<LanguageFeature>> tables;
  for (std::string_view rest : split_list(description, ';')) {
    std::vector<LanguageFeature>& features = tables.emplace_back();
    while (!rest.empty()) features.push_back(take_feature(rest));
  }
  return tables;
}

void FeatureCounter::count(const LanguageFeature& feature, const Words& words,
                           std::vector<ngrams::WeightedRow>& rows) {
  if (counts_.size() < feature.rows) {
    seen_.resize(size_t{1} + feature.rows);
    counts_.resize(feature.rows);
  }
  rows.reserve(std::min<size_t>(feature.rows, words.character_count()));
  const RowTally empty{counts_.data(), seen_.data()};
  const RowTally tally = feature.kind == LanguageFeature::Kind::Ngrams ? tally_ngrams(feature, words, empty)
                                                                       : tally_scripts(feature, words, empty);
  rows.resize(tally.distinct);
  const auto total = static_cast<float>(tally.total);
  for (size_t index = 0; index < tally.distinct; ++index) {
    const int32_t row = seen_[index];
    rows[index] = {row, static_cast<float>(counts_[row]) / total};
    counts_[row] = 0;
  }
}

}  // namespace textlite::android
