#include "device/langid/word_tables.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::langid {
namespace {

constexpr WordTablePart kWordTableParts[] = {
    {"words/letter_shifts", DType::Int32, &WordTables::letter_shifts},
    {"words/letter_keys", DType::Int32, &WordTables::letter_keys},
    {"words/code_scripts", DType::UInt8, &WordTables::code_scripts},
    {"words/factors", DType::Int32, &WordTables::factors},
    {"words/sizes", DType::Int32, &WordTables::sizes},
    {"words/offsets", DType::Int32, &WordTables::offsets},
    {"words/codes", DType::UInt8, &WordTables::codes},
    {"words/codebook", DType::Float32, &WordTables::codebook},
    {"words/weights", DType::Float32, &WordTables::weights},
    {"words/bias", DType::Float32, &WordTables::bias},
    {"words/lexicon_keys", DType::Int16, &WordTables::lexicon_keys},
    {"words/lexicon_classes", DType::UInt8, &WordTables::lexicon_classes},
    {"words/boosts", DType::Float32, &WordTables::boosts},
    {"words/class_scripts", DType::Int32, &WordTables::class_scripts},
    {"words/class_labels", DType::Int32, &WordTables::class_labels},
    {"words/loans", DType::Float32, &WordTables::loans},
    {"words/floors", DType::Float32, &WordTables::floors},
    {"words/priors", DType::Float32, &WordTables::priors},
    {"words/doubt_levels", DType::Float32, &WordTables::doubt_levels},
    {"words/foreign_evidence", DType::Float32, &WordTables::foreign_evidence},
    {"words/words_per_letter", DType::Float32, &WordTables::words_per_letter},
    {"words/temperature", DType::Float32, &WordTables::temperature},
    {"words/exponent", DType::Float32, &WordTables::exponent},
    {"words/doubt_slope", DType::Float32, &WordTables::doubt_slope},
    {"words/doubt_share", DType::Float32, &WordTables::doubt_share}};

/// Of a tensor of int32 or float32.
size_t length_of(const Tensor& tensor) { return tensor.data.size() / sizeof(int32_t); }

bool are_all_below(const Tensor& indexes, size_t limit) {
  return std::ranges::all_of(indexes.data.as<uint32_t>(), [&](uint32_t index) { return index < limit; });
}

bool ngram_tables_fit(const WordTables& tables) {
  for (const Tensor* each : {&tables.factors, &tables.sizes, &tables.offsets}) {
    if (length_of(*each) != kLongestNGram) return false;
  }
  if (tables.codes.shape.rank() != 2 || tables.codebook.shape.rank() != 2) return false;
  for (int32_t group = 0; group < kLongestNGram; ++group) {
    const int64_t size = tables.sizes.data.as<int32_t>()[group];
    const int64_t offset = tables.offsets.data.as<int32_t>()[group];
    if (size < 1 || offset < 0 || offset + size > tables.codes.shape[0]) return false;
  }
  return tables.weights.shape.rank() == 2 && tables.weights.shape[0] == length_of(tables.bias) &&
         tables.weights.shape[1] == int64_t{tables.codes.shape[1]} * tables.codebook.shape[1];
}

bool class_tables_fit(const WordTables& tables, size_t labels) {
  constexpr size_t kMostScripts = 255;
  const size_t scripts = length_of(tables.foreign_evidence);
  for (const Tensor* each : {&tables.class_scripts, &tables.class_labels, &tables.loans, &tables.floors,
                             &tables.priors, &tables.doubt_levels}) {
    if (length_of(*each) != length_of(tables.bias)) return false;
  }
  const auto class_scripts = tables.class_scripts.data.as<int32_t>();
  const auto skips = [](int32_t script, int32_t next) { return next != script && next != script + 1; };
  return scripts <= kMostScripts && length_of(tables.words_per_letter) == scripts &&
         are_all_below(tables.class_scripts, scripts) && are_all_below(tables.class_labels, labels) &&
         class_scripts.front() == 0 && class_scripts.back() + 1 == scripts &&
         std::ranges::adjacent_find(class_scripts, skips) == class_scripts.end();
}

}  // namespace

std::span<const WordTablePart> word_table_parts() { return kWordTableParts; }

std::optional<WordTables> find_word_tables(const Graph& graph, size_t labels) {
  WordTables tables;
  bool is_finite = true;
  for (const WordTablePart& part : kWordTableParts) {
    const auto found = std::ranges::find(graph.tensors, part.name, &Tensor::name);
    if (found == graph.tensors.end() || found->type != part.type || !found->is_constant())
      return std::nullopt;
    tables.*part.member = *found;
    if (part.type == DType::Float32)
      is_finite &=
          std::ranges::all_of(found->data.as<float>(), [](float each) { return std::isfinite(each); });
  }
  const bool lexicon_fits = tables.lexicon_keys.shape.rank() == 2 &&
                            tables.lexicon_keys.shape == tables.lexicon_classes.shape &&
                            length_of(tables.boosts) == kBoostLevels;
  if (!is_finite || !lexicon_fits || !ngram_tables_fit(tables) || !class_tables_fit(tables, labels) ||
      tables.code_scripts.data.size() > UINT16_MAX)
    fail(ErrorCode::Damaged, "the language model's tables are damaged; train or download it again");
  return tables;
}

ngrams::NGramHashOptions LetterCodes::hash_options() {
  return {.seed = 1, .ngram_lengths = {1}, .vocab_sizes = {1 << 30}, .max_splits = kMostCharacters + 2};
}

int32_t LetterCodes::id_of(char32_t letter) {
  static const ngrams::NGramHash hash(hash_options());
  std::string bytes;
  utf8::append(bytes, letter);
  const uint32_t starts[] = {0, static_cast<uint32_t>(bytes.size())};
  bytes.append(sizeof(uint64_t), '\0');  // the hash reads whole words
  int32_t id = 0;
  hash.write_ids({bytes.data(), starts, 1}, 0, &id);
  return id;
}

LetterCodes::LetterCodes(const WordTables& tables)
    : shifts_(tables.letter_shifts.data.as<int32_t>()),
      keys_(tables.letter_keys.data.as<int32_t>()),
      unknown_(static_cast<int32_t>(tables.code_scripts.data.size()) - 1) {
  for (char32_t letter = 0; letter < early_.size(); ++letter) early_[letter] = look_up(letter);
}

uint16_t LetterCodes::look_up(char32_t letter) const {
  const auto id = static_cast<uint32_t>(id_of(letter));
  const int64_t key = keys_[(id + static_cast<uint32_t>(shifts_[id % shifts_.size()])) % keys_.size()];
  return static_cast<uint16_t>(std::min<int64_t>(std::abs(key - id), unknown_));
}

void HashedWord::hash(std::span<const uint16_t> codes, const WordTables& tables) {
  const auto factors = tables.factors.data.as<uint32_t>();
  const auto sizes = tables.sizes.data.as<uint32_t>();
  const auto offsets = tables.offsets.data.as<uint32_t>();
  rows.clear();
  hashes = {};
  // Positions 0 and `last` are the gaps.
  const size_t last = codes.size() + 1;
  for (size_t start = 0; start < last; ++start) {
    uint32_t sum = 0;
    for (size_t group = 0; group < kLongestNGram && start + group <= last; ++group) {
      const size_t position = start + group;
      if (position > 0 && position < last) sum += codes[position - 1] * factors[group];
      rows.push_back(static_cast<int32_t>(offsets[group] + sum % sizes[group]));
      for (size_t i = 0; group == 2 && i < hashes.size(); ++i) {
        const uint32_t root = sum % kFirstModuli[i];
        hashes[i] += root * root % kSecondModuli[i];
      }
    }
  }
}

}  // namespace textlite::langid
