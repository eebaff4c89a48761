// --target mediapipe: NGramHash, then a KmeansEmbeddingLookup for each length of n-gram.

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/ngrams/ngram_hash.h"
#include "tools/train/ngram_classifier.h"

namespace textlite::train {
namespace {

constexpr uint64_t kHashSeed = 1;
constexpr size_t kFewestSplits = 1024;
constexpr size_t kMostSplits = 1 << 20;

ngrams::NGramHashOptions hash_options(NGramRange ngrams, const std::vector<Group>& groups,
                                      int32_t max_splits) {
  ngrams::NGramHashOptions options{.seed = kHashSeed, .max_splits = max_splits};
  for (int32_t group = 0; group < ngrams.groups(); ++group) {
    options.ngram_lengths.push_back(ngrams.shortest + group);
    options.vocab_sizes.push_back(groups[group].buckets);
  }
  return options;
}

Bytes flexbuffer_of(const ngrams::NGramHashOptions& options) {
  flexbuffers::Builder builder;
  const auto add_list = [&](const char* key, const std::vector<int32_t>& values) {
    builder.TypedVector(key, [&] {
      for (const int32_t value : values) builder.Int(value);
    });
  };
  builder.Map([&] {
    builder.UInt("seed", options.seed);
    add_list("ngram_lengths", options.ngram_lengths);
    add_list("vocab_sizes", options.vocab_sizes);
    builder.Int("max_splits", options.max_splits);
    builder.Bool("lowercase_input", options.lowercase_input);
  });
  builder.Finish();
  return Bytes::own(builder.GetBuffer());
}

class CharacterFeatures : public Features {
 public:
  CharacterFeatures(NGramRange ngrams, const std::vector<Group>& groups, int32_t max_splits)
      : Features(groups), hash_(hash_options(ngrams, groups, max_splits)) {}

  void encode(std::string_view text, Encoded& encoded) const override {
    encoded.storage.resize(
        std::max(encoded.storage.size(), hash_.scratch_bytes(text) / sizeof(uint32_t) + 1));
    encoded.tokens = hash_.split(text, encoded.storage.data());
    encoded.count = encoded.tokens.count;
  }

  void write_ids(const Encoded& encoded, int32_t group, int32_t* ids) const override {
    hash_.write_ids(encoded.tokens, group, ids);
  }

  TensorId add_to(GraphBuilder& graph, const std::vector<GroupTable>& tables) const override {
    const TensorId text = graph.input("text", DType::String, {1});
    const std::vector<TensorId> ids = add_hashing(graph, text);
    std::vector<TensorId> means;
    for (int32_t group = 0; group < hash_.groups(); ++group) {
      const CodedTable& table = tables[group].table;
      const TensorId rows = add_index_lookup(graph, ids[group], tables[group]);
      if (rows != ids[group]) {
        for (const TensorId id : {rows - 1, rows}) graph.tensor(id).signature = Shape{1, -1};
      }
      const auto [codes, codebook] = add_table_constants(graph, table, group);
      means.push_back(
          graph.apply_opaque({.inputs = {rows, codes, codebook}, .custom_name = "KmeansEmbeddingLookup"},
                             {{.name = fmt::format("mean_{}", group), .shape = {1, table.width}}})[0]);
    }
    const TensorId shape = graph.apply(OpCode::Shape, {ids[0]}, {}, DType::Int32);
    const TensorId count = graph.cast(graph.slice(shape, 0, 1, 2), DType::Float32);
    const TensorId root = graph.apply(OpCode::Sqrt, {count});
    return graph.mul(graph.concatenate(means, 1), root);
  }

  mediapipe::Input input() const override { return mediapipe::StringInput(); }

 private:
  /// Each group's ids, [1, tokens].
  std::vector<TensorId> add_hashing(GraphBuilder& graph, TensorId text) const {
    const int32_t count = hash_.groups();
    const TensorId all = graph.apply_opaque(
        {.inputs = {text}, .custom_name = "NGramHash", .custom_options = flexbuffer_of(hash_.options())},
        {{.name = "ngrams",
          .type = DType::Int32,
          .shape = {1, count, 1},
          .signature = Shape{1, count, -1}}})[0];
    std::vector<Tensor> parts = io::transformed(hash_.options().ngram_lengths, [](int32_t length) {
      return Tensor{fmt::format("{}-grams", length), DType::Int32, {1, 1}, Shape{1, -1}};
    });
    return graph.apply_opaque(
        {.code = OpCode::Unpack, .inputs = {all}, .options = {.axis = 1, .count = count}}, std::move(parts));
  }

  ngrams::NGramHash hash_;
};

class CharacterTarget : public Target {
 public:
  CharacterTarget(const Corpus& corpus, ThreadPool& threads, Reporter& reporter)
      : corpus_(corpus), threads_(threads) {
    constexpr char32_t kFirstSyllabic = 0x2E80;  // Chinese, Japanese and Korean start here
    size_t longest = 0;
    size_t without_letters = 0;
    int64_t syllabic_lead = 0;
    for (const std::string& text : corpus.texts) {
      longest = std::max(longest, text.size());
      char32_t letter = 0;
      for (size_t at = 0; at < text.size() && letter == 0;)
        letter = ngrams::ngram_lower_letter(utf8::next(text, at));
      without_letters += letter == 0;
      syllabic_lead += letter >= kFirstSyllabic ? 1 : -1;
    }
    max_splits_ = static_cast<int32_t>(std::clamp(std::bit_ceil(2 * longest), kFewestSplits, kMostSplits));
    const auto cut = std::ranges::count_if(corpus.texts, [&](const std::string& text) {
      return text.size() + 2 > kMostSplits && utf8::count_code_points(text) + 2 > kMostSplits;
    });
    if (cut > 0)
      reporter.note(fmt::format("The model reads a text's first {} characters, and {} of these have more.",
                                kMostSplits - 2, cut));
    ranges = {{1, 2}, {1, 3}, {1, 4}, {2, 5}, {3, 6}, {4, 7}};
    usual_range = syllabic_lead > 0 ? 1 : corpus.label_count() > 20 ? 3 : 4;
    if (without_letters * 20 > corpus.texts.size()) {
      reporter.warn(
          fmt::format("{} of the {} texts have no letters, and --target mediapipe sees only letters; "
                      "--target litert sees numbers too",
                      without_letters, corpus.texts.size()));
    }
  }

  std::shared_ptr<const Features> features(const TablePlan& plan) override {
    const std::span counts = std::span(distinct_).subspan(plan.ngrams.shortest, plan.ngrams.groups());
    threads_.for_each(std::ssize(counts), [&](int64_t group, int) {
      if (counts[group] == 0)
        counts[group] = count_distinct(plan.ngrams.shortest + static_cast<int32_t>(group));
    });
    return std::make_shared<CharacterFeatures>(plan.ngrams, plan_groups(plan, {counts.begin(), counts.end()}),
                                               max_splits_);
  }

 private:
  /// An estimate, from the share of a bitmap that the n-grams leave empty.
  int64_t count_distinct(int32_t length) const {
    constexpr int32_t kBits = 1 << 22;
    const CharacterFeatures features({length, length}, {{kBits}}, max_splits_);
    std::vector<uint64_t> seen(kBits / 64 + 1);
    Encoded encoded;
    std::vector<int32_t> ids;
    for (const std::string& text : corpus_.texts) {
      features.encode(text, encoded);
      ids.resize(encoded.count);
      features.write_ids(encoded, 0, ids.data());
      for (const uint32_t id : ids) seen[id / 64] |= uint64_t{1} << (id % 64);
    }
    double empty = kBits;
    for (const uint64_t word : seen) empty -= std::popcount(word);
    return std::llround(kBits * std::log(kBits / std::max(empty, 1.0)));
  }

  const Corpus& corpus_;
  ThreadPool& threads_;
  int32_t max_splits_;
  /// By the length of the n-grams; 0 until they are counted.
  std::array<int64_t, 8> distinct_{};
};

}  // namespace

std::unique_ptr<Target> character_target(const Corpus& corpus, ThreadPool& threads, Reporter& reporter) {
  return std::make_unique<CharacterTarget>(corpus, threads, reporter);
}

}  // namespace textlite::train
