// device/runtime/fusion/hashed_embeddings.cpp shows the graph in short, and matches it operator by operator.

#include "tools/train/character_features.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "device/ngrams/window_hash.h"

namespace textlite::train {
namespace {

/// Primes, so small that a window's sum cannot overflow.
constexpr std::array<uint16_t, kLongestWordWindow> kFactors = {3571, 2423, 4079, 2861, 3203, 2069, 3877,
                                                               2657, 1801, 1307, 1549, 1093, 1667};
static_assert(std::accumulate(kFactors.begin(), kFactors.end(), int64_t{0}) * UINT16_MAX <= INT32_MAX);

void hash_words(const uint16_t* codes, int32_t count, int32_t length, uint16_t space, uint32_t size,
                int32_t* ids) {
  for (int32_t first = 0; first < count; ++first) {
    uint32_t sum = 0;
    for (int32_t i = 0; i < length && (codes[first + i] == space) == (i == 0); ++i)
      sum += uint32_t{codes[first + i]} * kFactors[i];
    ids[first] = sum > 0 ? static_cast<int32_t>(sum % size) : 0;
  }
}

bool is_prime(int32_t number) {
  for (int32_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

/// Where each group's number of ids is another prime, two characters that collide in one differ in the
/// others.
std::vector<Group> with_prime_sizes(std::vector<Group> groups, int32_t lengths) {
  std::vector<int32_t> taken;
  for (int32_t group = 0; group < std::ssize(groups); ++group) {
    if (group % lengths == 0) taken.assign(kFactors.begin(), kFactors.end());
    int32_t size = groups[group].buckets + 1;
    while (!is_prime(size) || std::ranges::count(taken, size) > 0) --size;
    taken.push_back(size);
    groups[group].buckets = size - 1;
    groups[group].column = group / lengths;
  }
  return groups;
}

std::vector<int32_t> counting_from(int32_t first, int32_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// 1 or 0.
TensorId add_equals(GraphBuilder& graph, TensorId values, int32_t value) {
  return graph.cast(graph.apply(OpCode::Equal, {values, graph.integers({value})}, {}, DType::Bool),
                    DType::Int32);
}

/// Zeros for a window that does not start with a space, and for the others from their second space on.
TensorId add_cut_to_words(GraphBuilder& graph, TensorId windows, int32_t space) {
  const TensorId is_space = add_equals(graph, windows, space);
  const TensorId spaces = graph.apply(OpCode::Cumsum, {is_space, graph.integer(1)});
  return graph.mul(windows, graph.mul(add_equals(graph, spaces, 1), graph.slice(is_space, 1, 0, 1)));
}

/// The tables of one column as one, and the rows of these buckets in it.
std::pair<TensorId, TensorId> add_joined_table(GraphBuilder& graph, TensorId buckets,
                                               std::span<const GroupTable> tables) {
  std::vector<int16_t> index;
  std::vector<int32_t> row_offsets;
  std::vector<uint8_t> codes;
  const int32_t width = tables[0].table.codes_per_row();
  for (const GroupTable& group : tables) {
    row_offsets.push_back(static_cast<int32_t>(codes.size() / width));
    index.insert(index.end(), group.index.begin(), group.index.end());
    codes.insert(codes.end(), group.table.codes.begin(), group.table.codes.end());
  }
  const Shape shape{static_cast<int32_t>(codes.size() / width), width};
  const TensorId table = graph.values("table", DType::UInt8, shape, Bytes::own(std::move(codes)));
  if (index.empty()) return {table, buckets};
  const Shape size{static_cast<int32_t>(index.size())};
  const TensorId places = graph.values("index", DType::Int16, size, Bytes::own(std::move(index)));
  const TensorId rows = graph.cast(graph.apply(OpCode::Gather, {places, buckets}), DType::Int32);
  return {table, graph.add(rows, graph.integers(row_offsets))};
}

}  // namespace

CharacterFeatures::CharacterFeatures(std::shared_ptr<const Alphabet> alphabet, NGramRange ngrams,
                                     std::vector<Group> groups, int32_t max_length)
    : Features(with_prime_sizes(std::move(groups), ngrams.groups())),
      alphabet_(std::move(alphabet)),
      ngrams_(ngrams),
      max_length_(max_length) {}

void CharacterFeatures::encode(std::string_view text, Encoded& encoded) const {
  encoded.is_cut = !alphabet_->tokenizer->encode(text, max_length_, encoded.characters);
  const std::vector<int32_t>& ids = encoded.characters;
  encoded.columns.resize(columns());
  encoded.codes.resize(ids.size() + columns() * ngrams::kCodePadding);
  // From the end, since a text with fewer cells fills the last columns.
  auto end = static_cast<int32_t>(ids.size());
  for (int32_t column = columns() - 1; column >= 0; --column) {
    int32_t first = column > 0 ? std::max(end - 1, 0) : 0;
    while (first > 0 && ids[first] != alphabet_->separator_id) --first;
    encoded.columns[column] = {first + column * static_cast<int32_t>(ngrams::kCodePadding), end - first};
    uint16_t* code = &encoded.codes[encoded.columns[column].first];
    const int32_t* const known_codes = alphabet_->codes.data();
    for (int32_t i = first; i < end; ++i) *code++ = static_cast<uint16_t>(known_codes[ids[i]]);
    std::fill_n(code, ngrams::kCodePadding, uint16_t{0});
    end = first;
  }
}

void CharacterFeatures::write_ids(const Encoded& encoded, int32_t group, int32_t* ids) const {
  const Encoded::Column& column = encoded.columns[groups()[group].column];
  const uint16_t* const codes = &encoded.codes[column.first];
  const int32_t length = ngrams_.length(group % lengths());
  const int32_t size = groups()[group].buckets + 1;
  if (ngrams_.of_words) return hash_words(codes, column.count, length, alphabet_->space_code, size, ids);
  ngrams::hash_windows(codes, column.count, std::span(kFactors).first(length), size, ids);
}

TensorId CharacterFeatures::add_input(GraphBuilder& graph) const {
  // MediaPipe resizes only three inputs, and does not cut a text. Padding is known by its id.
  constexpr int32_t kStoredLength = 128;
  for (const char* name : {"input_ids", "attention_mask", "token_type_ids"})
    graph.tensor(graph.input(name, DType::Int32, {1, kStoredLength}, 1)).has_rank = true;
  return graph.reshape(graph.slice(0, 1, 0, max_length_), {-1});
}

std::vector<CharacterFeatures::HashedColumn> CharacterFeatures::add_hashing(GraphBuilder& graph,
                                                                            TensorId ids) const {
  const TensorId codes = graph.integers(alphabet_->codes);
  if (columns() == 1) return {add_column(graph, ids, codes, 0)};
  const TensorId later_separators =
      graph.apply(OpCode::Cumsum, {add_equals(graph, ids, alphabet_->separator_id), graph.integer(0)},
                  {.exclusive = true, .reverse = true});
  const TensorId from_end = graph.apply(OpCode::Minimum, {later_separators, graph.integers({columns() - 1})});
  std::vector<HashedColumn> hashed;
  hashed.reserve(columns());
  for (int32_t column = 0; column < columns(); ++column)
    hashed.push_back(add_column(graph, graph.mul(ids, add_equals(graph, from_end, columns() - 1 - column)),
                                codes, column));
  return hashed;
}

CharacterFeatures::HashedColumn CharacterFeatures::add_column(GraphBuilder& graph, TensorId ids,
                                                              TensorId codes, int32_t column) const {
  const int32_t longest = ngrams_.longest;
  const TensorId one = graph.integers({1});
  const TensorId own = graph.apply(OpCode::Gather, {codes, ids});
  const TensorId present = graph.apply(OpCode::Minimum, {graph.reshape(own, {-1, 1}), one});
  // RANGE would count as well, but its result has no shape until it runs.
  const TensorId ones = graph.apply(OpCode::Maximum, {present, one});
  const TensorId starts = graph.apply(OpCode::Cumsum, {ones, graph.integer(0)}, {.exclusive = true});
  const TensorId places = graph.add(starts, graph.integers(counting_from(0, longest)));
  const TensorId padding = graph.values("padding", DType::Int32, {1, 2}, Bytes::own(std::vector{0, longest}));
  TensorId windows = graph.apply(OpCode::Gather, {graph.apply(OpCode::Pad, {own, padding}), places});
  if (ngrams_.of_words) windows = add_cut_to_words(graph, windows, alphabet_->space_code);
  const TensorId terms = graph.mul(windows, graph.integers({kFactors.begin(), kFactors.begin() + longest}));
  const TensorId hashes = graph.apply(OpCode::Cumsum, {terms, graph.integer(1)});
  const TensorId lasts = graph.integers(
      io::transformed(counting_from(0, lengths()), [&](int32_t group) { return ngrams_.length(group) - 1; }));
  const TensorId chosen = graph.apply(OpCode::Gather, {hashes, lasts}, {.axis = 1});

  std::vector<int32_t> sizes;
  std::vector<int32_t> offsets;
  for (const Group& group : std::span(groups()).subspan(size_t{1} * column * lengths(), lengths())) {
    offsets.push_back(sizes.empty() ? 0 : offsets.back() + sizes.back());
    sizes.push_back(group.buckets + 1);
  }
  const TensorId own_ids = graph.mul(graph.apply(OpCode::FloorMod, {chosen, graph.integers(sizes)}), present);
  const TensorId buckets = graph.add(own_ids, graph.integers(offsets));
  const TensorId count = graph.reduce(OpCode::Sum, graph.cast(present, DType::Float32), 0, false);
  return {buckets, graph.apply(OpCode::Rsqrt, {graph.apply(OpCode::Maximum, {count, graph.scalar(1)})})};
}

TensorId CharacterFeatures::add_to(GraphBuilder& graph, TensorId ids,
                                   const std::vector<GroupTable>& tables) const {
  const CodedTable& first = tables[0].table;
  const TensorId codebook = graph.floats("codebook", {first.entries(), first.block}, first.codebook);
  std::vector<TensorId> embeddings;
  for (const HashedColumn& column : add_hashing(graph, ids)) {
    const auto [table, rows] = add_joined_table(
        graph, column.buckets, std::span(tables).subspan(embeddings.size() * lengths(), lengths()));
    const TensorId entries = graph.cast(graph.apply(OpCode::Gather, {table, rows}), DType::Int32);
    const TensorId vectors =
        graph.reshape(graph.apply(OpCode::Gather, {codebook, entries}), {1, -1, lengths() * first.width});
    embeddings.push_back(graph.mul(graph.reduce(OpCode::Sum, vectors, 1, false), column.scale));
  }
  return graph.concatenate(embeddings, 1);
}

void CharacterFeatures::describe(mediapipe::AppDescription& description, Manifest& manifest) const {
  description.input =
      mediapipe::BertInput{.sentencepiece = NamedBytes{"sentencepiece.model", alphabet_->sentencepiece}};
  manifest.max_length = max_length_;
}

CharacterTarget::CharacterTarget(const Corpus& corpus, int64_t max_bytes, ThreadPool& threads)
    : alphabet(std::make_shared<Alphabet>(corpus, max_bytes)),
      max_length(length_limit_for(corpus)),
      corpus_(corpus),
      threads_(threads) {}

std::vector<int64_t> CharacterTarget::count_distinct(NGramRange ngrams) {
  const auto key_of = [&](int32_t group) { return std::pair(ngrams.length(group), ngrams.of_words); };
  std::vector<int32_t> uncounted = counting_from(0, ngrams.groups());
  std::erase_if(uncounted, [&](int32_t group) { return !distinct_.try_emplace(key_of(group)).second; });
  threads_.for_each(std::ssize(uncounted), [&](int64_t index, int) {
    const int32_t length = ngrams.length(uncounted[index]);
    const CharacterFeatures features(alphabet, {length, length, ngrams.of_words},
                                     std::vector<Group>(corpus_.column_count(), {kBucketsToCount}),
                                     max_length);
    distinct_.at(key_of(uncounted[index])) = estimate_distinct(features, corpus_);
  });
  std::vector<int64_t> counts;
  for (int32_t column = 0; column < corpus_.column_count(); ++column) {
    for (int32_t group = 0; group < ngrams.groups(); ++group)
      counts.push_back(distinct_[key_of(group)][column]);
  }
  return counts;
}

std::shared_ptr<const Features> CharacterTarget::features(const TablePlan& plan) {
  // A few long texts hold far more n-grams than they can teach.
  const int64_t most = std::max<int64_t>(1 << 16, 256 * std::ssize(corpus_.texts));
  std::vector<int64_t> counts = count_distinct(plan.ngrams);
  for (int64_t& count : counts) count = std::min(count, most);
  return std::make_shared<CharacterFeatures>(alphabet, plan.ngrams, plan_groups(plan, counts), max_length);
}

}  // namespace textlite::train
