// A tokenizer's stored form, with the index that makes its vocabulary quick to search.

#include <tokenizer_generated.h>

#include <algorithm>
#include <bit>

#include "device/base/error.h"
#include "device/tokenize/spec.h"
#include "device/tokenize/vocabulary.h"

namespace textlite {
namespace {

using tokenize::Vocabulary;

constexpr size_t kMostProbes = 256;
constexpr size_t kNoSlot = SIZE_MAX;

// The slot that holds this pair, or the empty one where it belongs.
size_t find_merge_slot(std::span<const uint32_t> slots, std::span<const int32_t> merges, int32_t left,
                       int32_t right) {
  const uint64_t pair = (uint64_t{static_cast<uint32_t>(left)} << 32) | static_cast<uint32_t>(right);
  const size_t start = (pair * 0x9E3779B97F4A7C15ULL) >> 32;
  for (size_t probe = 0; probe < std::min(kMostProbes, slots.size()); ++probe) {
    const size_t slot = (start + probe) & (slots.size() - 1);
    if (slots[slot] == 0) return slot;
    const uint64_t merge = 3 * uint64_t{slots[slot] - 1};
    if (merge + 2 < merges.size() && merges[merge] == left && merges[merge + 1] == right) return slot;
  }
  return kNoSlot;
}

std::vector<uint32_t> build_merge_slots(std::span<const int32_t> merges) {
  const size_t count = merges.size() / 3;
  std::vector<uint32_t> slots(count == 0 ? 0 : std::bit_ceil(2 * count));
  for (size_t rank = 0; rank < count; ++rank) {
    const size_t slot = find_merge_slot(slots, merges, merges[3 * rank], merges[3 * rank + 1]);
    if (slot == kNoSlot) fail(ErrorCode::TooLarge, "the tokenizer's merges collide too often to be indexed");
    slots[slot] = rank + 1;
  }
  return slots;
}

/// What makes a Vocabulary quick to search.
struct VocabularyIndex {
  static constexpr uint32_t kVersion = 1;

  std::vector<uint32_t> trie;
  std::vector<uint32_t> merge_slots;
  double lowest_score = 0;
};

VocabularyIndex build_index(const Vocabulary& vocabulary, std::span<const int32_t> reserved_ids) {
  std::vector<tokenize::TrieKey> keys;
  keys.reserve(vocabulary.spelling_ends.size());
  for (int32_t symbol = 0; symbol < vocabulary.spelling_ends.size(); ++symbol) {
    keys.push_back({vocabulary.spelling(symbol), symbol});
  }
  for (const int32_t id : reserved_ids) keys[id].text = {};

  VocabularyIndex index{build_trie(std::move(keys)), build_merge_slots(vocabulary.merges)};
  if (!vocabulary.scores.empty()) index.lowest_score = std::ranges::min(vocabulary.scores);
  return index;
}

namespace stored = stored_tokenizer;
using flatbuffers::FlatBufferBuilder;

constexpr uint32_t kFormatVersion = 1;
constexpr size_t kMostSteps = 64;
constexpr size_t kMostTemplateItems = 64;
constexpr size_t kLargestStepText = 8 << 20;
constexpr int32_t kLargestTypeId = 255;

void require(bool holds, std::string_view problem) {
  if (!holds) fail(ErrorCode::Damaged, "the tokenizer is damaged ({}); export the model again", problem);
}

void require_known(bool known, std::string_view what, unsigned number) {
  if (!known)
    fail(ErrorCode::Unsupported, "the tokenizer has {} {}, which needs a newer textlite", what, number);
}

void check_template(const std::vector<TemplateItem>& items, bool pair, int32_t token_count) {
  const auto count = [&](int32_t id) {
    return std::count_if(items.begin(), items.end(), [&](const TemplateItem& item) { return item.id == id; });
  };
  require(count(TemplateItem::kFirstText) == 1 && count(TemplateItem::kSecondText) == (pair ? 1 : 0),
          "a template does not hold each text once");
  require(items.size() <= kMostTemplateItems, "a template is too long");
  for (const TemplateItem& item : items) {
    require(item.id >= TemplateItem::kSecondText && item.id < token_count, "a template's token has no entry");
    require(item.type_id >= 0 && item.type_id <= kLargestTypeId, "a template's type id is out of range");
  }
}

void check_tokenizer(const TokenizerSpec& spec, const Vocabulary& vocabulary) {
  const int32_t count = vocabulary.token_count;
  require(count > 0 && count <= vocabulary.spelling_ends.size(), "it has no tokens, or miscounts them");
  const bool needs_scores =
      spec.model >= SubwordModel::Unigram && spec.model <= SubwordModel::SentencePieceBpe;
  require(!needs_scores || vocabulary.scores.size() == vocabulary.spelling_ends.size(), "scores are missing");
  require(vocabulary.merges.size() % 3 == 0, "a merge is cut short");

  const auto check_id = [&](int32_t id, int32_t lowest) {
    require(id >= lowest && id < count, "an id has no entry");
  };
  const SpecialIds& special = spec.special_ids;
  for (const int32_t id :
       {spec.unknown_id, special.unknown, special.pad, special.cls, special.sep, special.mask}) {
    check_id(id, -1);
  }
  for (const AddedToken& token : spec.added_tokens) check_id(token.id, 0);
  for (const int32_t id : spec.reserved_ids) check_id(id, 0);
  for (const int32_t id : spec.atomic_ids) check_id(id, 0);
  check_template(spec.single_template, false, count);
  check_template(spec.pair_template, true, count);
}

// Writing. Calls that add to the builder are never arguments of one call, whose order would vary.

auto store_text(FlatBufferBuilder& builder, std::string_view text) {
  return builder.CreateVector(reinterpret_cast<const uint8_t*>(text.empty() ? "" : text.data()), text.size());
}

auto store_steps(FlatBufferBuilder& builder, const std::vector<TokenizerStep>& steps) {
  if (steps.size() > kMostSteps)
    fail(ErrorCode::TooLarge, "the tokenizer has over {} steps in a row", kMostSteps);
  std::vector<flatbuffers::Offset<stored::Step>> tables;
  for (const TokenizerStep& step : steps) {
    const auto argument = store_text(builder, step.argument);
    const auto replacement = store_text(builder, step.replacement);
    tables.push_back(stored::CreateStep(builder, static_cast<uint16_t>(step.kind), argument, replacement,
                                        static_cast<uint8_t>(step.delimiter)));
  }
  return builder.CreateVector(tables);
}

auto store_added_tokens(FlatBufferBuilder& builder, const std::vector<AddedToken>& tokens) {
  std::vector<stored::Added> structs;
  structs.reserve(tokens.size());
  for (const AddedToken& token : tokens) {
    structs.emplace_back(token.id, token.special, token.normalized, token.single_word, token.strip_left,
                         token.strip_right);
  }
  return builder.CreateVectorOfStructs(structs);
}

auto store_template(FlatBufferBuilder& builder, const std::vector<TemplateItem>& items) {
  std::vector<stored::Item> structs;
  structs.reserve(items.size());
  for (const TemplateItem& item : items) structs.emplace_back(item.id, item.type_id);
  return builder.CreateVectorOfStructs(structs);
}

auto store_index(FlatBufferBuilder& builder, const VocabularyIndex& index) {
  const auto trie = builder.CreateVector(index.trie);
  const auto merge_slots = builder.CreateVector(index.merge_slots);
  return stored::CreateIndex(builder, VocabularyIndex::kVersion, trie, merge_slots, index.lowest_score);
}

// Reading.

template <typename T>
std::span<const T> span_of(const flatbuffers::Vector<T>* vector) {
  if (vector == nullptr || vector->size() == 0) return {};
  require(reinterpret_cast<uintptr_t>(vector->Data()) % alignof(T) == 0, "a list is misaligned");
  return {vector->data(), vector->size()};
}

std::string_view text_of(const flatbuffers::Vector<uint8_t>* vector) {
  const auto bytes = span_of(vector);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::vector<int32_t> ids_of(const flatbuffers::Vector<int32_t>* vector) {
  const auto ids = span_of(vector);
  return {ids.begin(), ids.end()};
}

std::vector<TokenizerStep> read_steps(const flatbuffers::Vector<flatbuffers::Offset<stored::Step>>* tables) {
  if (tables == nullptr) return {};
  require(tables->size() <= kMostSteps, "it has too many steps");
  std::vector<TokenizerStep> steps;
  size_t text_size = 0;
  for (const stored::Step* table : *tables) {
    const auto kind = static_cast<StepKind>(table->kind());
    require_known((kind >= StepKind::CleanText && kind <= StepKind::SpellBytes) ||
                      (kind >= StepKind::SplitBert && kind <= StepKind::SplitQwen),
                  "step", table->kind());
    const auto delimiter = static_cast<Delimiter>(table->delimiter());
    require_known(delimiter <= Delimiter::KeepOnly, "delimiter rule", table->delimiter());
    const std::string_view argument = text_of(table->argument());
    const std::string_view replacement = text_of(table->replacement());
    text_size += argument.size() + replacement.size();
    require(text_size <= kLargestStepText, "its steps are too large");
    steps.push_back({kind, std::string(argument), std::string(replacement), delimiter});
  }
  return steps;
}

std::vector<TemplateItem> read_template(const flatbuffers::Vector<const stored::Item*>* structs) {
  std::vector<TemplateItem> items;
  if (structs == nullptr) return items;
  for (const stored::Item* item : *structs) items.push_back({item->id(), item->type_id()});
  return items;
}

TokenizerSpec read_settings(const stored::Tokenizer& table) {
  TokenizerSpec spec;
  if (table.added_tokens() != nullptr) {
    for (const stored::Added* token : *table.added_tokens()) {
      spec.added_tokens.push_back({token->id(), token->special() != 0, token->normalized() != 0,
                                   token->single_word() != 0, token->strip_left() != 0,
                                   token->strip_right() != 0});
    }
  }
  spec.normalizers = read_steps(table.normalizers());
  spec.splitters = read_steps(table.splitters());
  spec.model = static_cast<SubwordModel>(table.model());
  require_known(spec.model <= SubwordModel::WholeWords, "subword model", table.model());
  spec.reserved_ids = ids_of(table.reserved_ids());
  spec.atomic_ids = ids_of(table.atomic_ids());
  spec.unknown_id = table.unknown_id();
  spec.continuation_prefix = text_of(table.continuation_prefix());
  spec.word_suffix = text_of(table.word_suffix());
  spec.max_word_length = table.max_word_length();
  spec.word_length_in_bytes = table.word_length_in_bytes();
  spec.byte_fallback = table.byte_fallback();
  spec.fuse_unknown = table.fuse_unknown();
  spec.whole_words_first = table.whole_words_first();
  spec.single_template = read_template(table.single_template());
  spec.pair_template = read_template(table.pair_template());
  spec.offset_trim = static_cast<OffsetTrim>(table.offset_trim());
  require_known(spec.offset_trim <= OffsetTrim::SpacesButPrefix, "offset rule", table.offset_trim());
  spec.truncate_left = table.truncate_left();
  spec.special_ids = {table.unknown_token(), table.pad_token(), table.cls_token(), table.sep_token(),
                      table.mask_token()};
  return spec;
}

// Spellings that overlapped could make a small file stand for a huge vocabulary.
void check_spellings(const Vocabulary& vocabulary) {
  require(std::is_sorted(vocabulary.spelling_ends.begin(), vocabulary.spelling_ends.end()) &&
              vocabulary.spelling_ends.back() <= vocabulary.spellings.size(),
          "its tokens overlap");
}

void attach_index(tokenize::OpenTokenizer& tokenizer, const stored::Index* index) {
  Vocabulary& vocabulary = tokenizer.vocabulary;
  const uint32_t symbol_count = vocabulary.spelling_ends.size();
  if (index != nullptr && index->version() == VocabularyIndex::kVersion) {
    vocabulary.trie = {span_of(index->trie()), symbol_count};
    vocabulary.merge_slots = span_of(index->merge_slots());
    vocabulary.lowest_score = index->lowest_score();
    return;
  }
  check_spellings(vocabulary);
  VocabularyIndex built = build_index(vocabulary, tokenizer.settings.reserved_ids);
  const auto keep = [&](std::vector<uint32_t>& words) {
    return tokenizer.storage.emplace_back(Bytes::own(std::move(words))).as<uint32_t>();
  };
  vocabulary.trie = {keep(built.trie), symbol_count};
  vocabulary.merge_slots = keep(built.merge_slots);
  vocabulary.lowest_score = built.lowest_score;
}

}  // namespace

std::string_view tokenize::Vocabulary::spelling(int32_t symbol) const {
  if (symbol < 0 || symbol >= spelling_ends.size()) return {};
  const size_t begin = symbol == 0 ? 0 : spelling_ends[symbol - 1];
  const size_t end = spelling_ends[symbol];
  return begin < end && end <= spellings.size() ? spellings.substr(begin, end - begin) : std::string_view();
}

Vocabulary::Merge tokenize::Vocabulary::find_merge(int32_t left, int32_t right) const {
  const size_t slot = find_merge_slot(merge_slots, merges, left, right);
  if (slot == kNoSlot || merge_slots[slot] == 0) return {};
  const uint32_t rank = merge_slots[slot] - 1;
  return {rank, merges[3 * size_t{rank} + 2]};
}

bool TokenizerSpec::has_step(StepKind kind) const {
  const auto is_of_kind = [&](const TokenizerStep& step) { return step.kind == kind; };
  return std::ranges::any_of(normalizers, is_of_kind) || std::ranges::any_of(splitters, is_of_kind);
}

Bytes serialize_tokenizer(const TokenizerSpec& spec) {
  std::string letters;
  std::vector<uint32_t> ends;
  for (const auto* symbols : {&spec.tokens, &spec.hidden_symbols}) {
    for (const std::string& symbol : *symbols) ends.push_back(letters.append(symbol).size());
  }
  std::vector<int32_t> triples;
  for (const BpeMerge& merge : spec.merges)
    triples.insert(triples.end(), {merge.left, merge.right, merge.merged});
  const Vocabulary vocabulary{static_cast<int32_t>(spec.tokens.size()), letters, ends, spec.scores, triples};
  check_tokenizer(spec, vocabulary);

  // The builder fills backwards: the small parts come last, to share the first page with the table.
  FlatBufferBuilder builder;
  const auto scores = builder.CreateVector(spec.scores);
  const auto merges = builder.CreateVector(triples);
  const auto spellings = store_text(builder, letters);
  const auto spelling_ends = builder.CreateVector(ends);
  const auto index = store_index(builder, build_index(vocabulary, spec.reserved_ids));
  const auto normalizers = store_steps(builder, spec.normalizers);
  const auto splitters = store_steps(builder, spec.splitters);
  const auto added_tokens = store_added_tokens(builder, spec.added_tokens);
  const auto reserved_ids = builder.CreateVector(spec.reserved_ids);
  const auto atomic_ids = builder.CreateVector(spec.atomic_ids);
  const auto continuation_prefix = store_text(builder, spec.continuation_prefix);
  const auto word_suffix = store_text(builder, spec.word_suffix);
  const auto single_template = store_template(builder, spec.single_template);
  const auto pair_template = store_template(builder, spec.pair_template);

  stored::TokenizerBuilder table(builder);
  table.add_added_tokens(added_tokens);
  table.add_normalizers(normalizers);
  table.add_splitters(splitters);
  table.add_spellings(spellings);
  table.add_spelling_ends(spelling_ends);
  table.add_reserved_ids(reserved_ids);
  table.add_atomic_ids(atomic_ids);
  table.add_scores(scores);
  table.add_merges(merges);
  table.add_continuation_prefix(continuation_prefix);
  table.add_word_suffix(word_suffix);
  table.add_single_template(single_template);
  table.add_pair_template(pair_template);
  table.add_index(index);
  table.add_version(kFormatVersion);
  table.add_model(static_cast<uint8_t>(spec.model));
  table.add_token_count(spec.tokens.size());
  table.add_unknown_id(spec.unknown_id);
  table.add_max_word_length(spec.max_word_length);
  table.add_word_length_in_bytes(spec.word_length_in_bytes);
  table.add_byte_fallback(spec.byte_fallback);
  table.add_fuse_unknown(spec.fuse_unknown);
  table.add_whole_words_first(spec.whole_words_first);
  table.add_offset_trim(static_cast<uint8_t>(spec.offset_trim));
  table.add_truncate_left(spec.truncate_left);
  table.add_unknown_token(spec.special_ids.unknown);
  table.add_pad_token(spec.special_ids.pad);
  table.add_cls_token(spec.special_ids.cls);
  table.add_sep_token(spec.special_ids.sep);
  table.add_mask_token(spec.special_ids.mask);
  stored::FinishTokenizerBuffer(builder, table.Finish());
  return Bytes::own(
      std::vector<uint8_t>(builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()));
}

tokenize::OpenTokenizer tokenize::open_tokenizer(const Bytes& serialized) {
  const Bytes bytes = serialized.aligned(alignof(double));
  require(bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "it is too large");
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  require(stored::VerifyTokenizerBuffer(verifier), "its structure is broken");
  const stored::Tokenizer& table = *stored::GetTokenizer(bytes.data());
  require_known(table.version() <= kFormatVersion, "format version", table.version());
  OpenTokenizer tokenizer{read_settings(table),
                          {table.token_count(), text_of(table.spellings()), span_of(table.spelling_ends()),
                           span_of(table.scores()), span_of(table.merges())},
                          {bytes}};
  check_tokenizer(tokenizer.settings, tokenizer.vocabulary);
  attach_index(tokenizer, table.index());
  return tokenizer;
}

TokenizerSpec parse_tokenizer(const Bytes& serialized) {
  tokenize::OpenTokenizer tokenizer = tokenize::open_tokenizer(serialized);
  const Vocabulary& vocabulary = tokenizer.vocabulary;
  check_spellings(vocabulary);
  TokenizerSpec spec = std::move(tokenizer.settings);
  const int32_t symbol_count = vocabulary.spelling_ends.size();
  for (int32_t symbol = 0; symbol < symbol_count; ++symbol) {
    (symbol < vocabulary.token_count ? spec.tokens : spec.hidden_symbols)
        .emplace_back(vocabulary.spelling(symbol));
  }
  spec.scores.assign(vocabulary.scores.begin(), vocabulary.scores.end());
  for (const int32_t symbol : vocabulary.merges)
    require(symbol >= 0 && symbol < symbol_count, "a merge has no token");
  for (size_t i = 0; i < vocabulary.merges.size(); i += 3) {
    spec.merges.push_back({vocabulary.merges[i], vocabulary.merges[i + 1], vocabulary.merges[i + 2]});
  }
  return spec;
}

}  // namespace textlite
