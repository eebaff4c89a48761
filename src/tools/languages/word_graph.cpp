// WordModel in operators. NGramHash gives each character an id, and builtin ones do the rest. Tensors have a
// row for each character; from `to_words` on, the first rows are the words, and the others are empty.

#include <flatbuffers/flexbuffers.h>

#include <numeric>

#include "tools/languages/tables.h"
#include "tools/write/graph_builder.h"

namespace textlite::languages {
namespace {

using langid::kLongestNGram;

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

/// Each statement adds operators in one order, whatever order a compiler gives to arguments.
class WordGraph {
 public:
  explicit WordGraph(const WordTables& tables)
      : tables_(tables), text_(graph_.input("text", DType::String, {1})) {
    for (const langid::WordTablePart& part : langid::word_table_parts())
      graph_.constant(part.name, part.type, (tables.*part.member).shape, (tables.*part.member).data);
    one_ = graph_.scalar(1);
  }

  Graph build(const std::vector<int32_t>& space_codes, int32_t labels) && {
    const TensorId ids = add_ids();
    const TensorId codes = add_vowel_signs(ids, add_codes(ids), space_codes);
    const TensorId column = graph_.reshape(codes, {-1, 1});
    const TensorId is_letter = with(OpCode::Minimum, column, 1);
    const TensorId is_gap = graph_.sub(graph_.integers({1}), is_letter);
    words_ = with(OpCode::Sub, with(OpCode::Cumsum, is_gap, 0), 1);
    const TensorId ones = graph_.add(is_letter, is_gap);
    positions_ = graph_.apply(OpCode::Cumsum, {ones, graph_.integer(0)}, {.exclusive = true});

    const TensorId scripts = graph_.cast(gather(&WordTables::code_scripts, column), DType::Int32);
    const TensorId votes = to_words(equals(scripts, count_up(tables_.foreign_evidence.shape[0])));
    const TensorId letters = sum(votes, 1);
    const TensorId script = graph_.reshape(
        graph_.apply(OpCode::ArgMax, {votes, graph_.integers({1})}, {}, DType::Int32), {-1, 1});
    const TensorId is_own = equals(script, table(&WordTables::class_scripts));
    const TensorId evidence = add_evidence(add_logits(codes, letters), is_own);
    const TensorId shares = add_scores(evidence, is_own, script, letters);

    const TensorId places = graph_.reshape(table(&WordTables::class_labels), {-1, 1});
    const TensorId flat = graph_.reshape(shares, {-1});
    const TensorId scores = scatter(places, flat, graph_.integers({labels}), {.shape = {labels}});
    graph_.output("probability", graph_.reshape(scores, {1, labels}));
    return std::move(graph_).finish();
  }

 private:
  TensorId table(Tensor WordTables::*member) const {
    const auto parts = langid::word_table_parts();
    return text_ + 1 +
           static_cast<TensorId>(std::ranges::find(parts, member, &langid::WordTablePart::member) -
                                 parts.begin());
  }
  TensorId gather(Tensor WordTables::*member, TensorId indexes) {
    return graph_.apply(OpCode::Gather, {table(member), indexes});
  }
  TensorId with(OpCode code, TensorId left, int32_t right) {
    return graph_.apply(code, {left, graph_.integer(right)});
  }
  TensorId sum(TensorId value, int axis) { return graph_.reduce(OpCode::Sum, value, axis, true); }
  TensorId equals(TensorId left, TensorId right) {
    return graph_.cast(graph_.apply(OpCode::Equal, {left, right}, {}, DType::Bool), DType::Float32);
  }
  TensorId count_up(int32_t count) {
    std::vector<int32_t> values(count);
    std::iota(values.begin(), values.end(), 0);
    return graph_.integers(values);
  }
  TensorId scatter(TensorId places, TensorId values, TensorId shape, Tensor result) {
    result.name = graph_.tensor(values).name + "/summed";
    return graph_.apply_opaque({.code = OpCode::ScatterNd, .inputs = {places, values, shape}},
                               {std::move(result)})[0];
  }
  TensorId scatter_like(TensorId places, TensorId values, TensorId model) {
    const TensorId shape = graph_.apply(OpCode::Shape, {model}, {}, DType::Int32);
    return scatter(places, values, shape, graph_.tensor(model));
  }
  /// Sums the rows of each word's letters and of the gap before it.
  TensorId to_words(TensorId values) { return scatter_like(words_, values, values); }

  TensorId add_ids() {
    const TensorId hashed = graph_.apply_opaque(
        {.inputs = {text_},
         .custom_name = "NGramHash",
         .custom_options = flexbuffer_of(langid::LetterCodes::hash_options())},
        {{.name = "ids", .type = DType::Int32, .shape = {1, 1, 1}, .signature = Shape{1, 1, -1}}})[0];
    return graph_.reshape(hashed, {-1});
  }

  TensorId add_codes(TensorId ids) {
    const TensorId shifts =
        gather(&WordTables::letter_shifts, with(OpCode::FloorMod, ids, tables_.letter_shifts.shape[0]));
    const TensorId slots = with(OpCode::FloorMod, graph_.add(ids, shifts), tables_.letter_keys.shape[0]);
    const TensorId keys = gather(&WordTables::letter_keys, slots);
    const TensorId distances = graph_.apply(OpCode::Maximum, {graph_.sub(keys, ids), graph_.sub(ids, keys)});
    return with(OpCode::Minimum, distances, tables_.code_scripts.shape[0] - 1);
  }

  TensorId pad(TensorId codes, int32_t before, int32_t after) {
    const TensorId sizes =
        graph_.values("padding", DType::Int32, {1, 2}, Bytes::own<int32_t>({before, after}));
    return graph_.apply(OpCode::Pad, {codes, sizes});
  }

  TensorId add_vowel_signs(TensorId ids, TensorId codes, const std::vector<int32_t>& space_codes) {
    const TensorId previous = graph_.slice(pad(codes, 1, 0), 0, 0, -1);
    const TensorId scripts = graph_.cast(gather(&WordTables::code_scripts, previous), DType::Int32);
    const TensorId signs = graph_.apply(OpCode::Gather, {graph_.integers(space_codes), scripts});
    const TensorId is_space = equals(ids, graph_.integer(langid::LetterCodes::id_of(U' ')));
    return graph_.add(codes, graph_.mul(signs, graph_.cast(is_space, DType::Int32)));
  }

  /// 1 for each n-gram that has no gap inside, and otherwise 0.
  TensorId add_wholeness(TensorId is_letter) {
    std::vector<float> inside(kLongestNGram * kLongestNGram);
    std::vector<float> bias;
    for (int32_t last = 0; last < kLongestNGram; ++last) {
      for (int32_t position = 1; position < last; ++position) inside[last * kLongestNGram + position] = 1;
      bias.push_back(static_cast<float>(1 - std::max(last - 1, 0)));
    }
    const TensorId values = graph_.cast(is_letter, DType::Float32);
    const TensorId weights = graph_.floats("inside", {kLongestNGram, kLongestNGram}, inside);
    return graph_.fully_connected(values, weights, graph_.floats("inside_bias", {kLongestNGram}, bias),
                                  Activation::Relu);
  }

  TensorId add_logits(TensorId codes, TensorId letters) {
    const TensorId padded = pad(codes, 0, kLongestNGram - 1);
    const TensorId windows =
        graph_.apply(OpCode::Gather, {padded, graph_.add(positions_, count_up(kLongestNGram))});
    const TensorId is_letter = with(OpCode::Minimum, windows, 1);
    const TensorId hashes = with(OpCode::Cumsum, graph_.mul(windows, table(&WordTables::factors)), 1);
    const TensorId rows = graph_.add(graph_.apply(OpCode::FloorMod, {hashes, table(&WordTables::sizes)}),
                                     table(&WordTables::offsets));
    const TensorId entries =
        gather(&WordTables::codebook, graph_.cast(gather(&WordTables::codes, rows), DType::Int32));
    const TensorId vectors = graph_.reshape(entries, {-1, kLongestNGram, tables_.weights.shape[1]});
    const TensorId whole =
        graph_.mul(vectors, graph_.reshape(add_wholeness(is_letter), {-1, kLongestNGram, 1}));
    const TensorId sums = to_words(graph_.reduce(OpCode::Sum, whole, 1, false));
    const TensorId scaled = graph_.mul(sums, graph_.apply(OpCode::Rsqrt, {graph_.add(letters, one_)}));
    const TensorId logits =
        graph_.fully_connected(scaled, table(&WordTables::weights), table(&WordTables::bias));
    const TensorId trigrams = graph_.slice(hashes, 1, 2, 3);
    return add_lexicon(logits, trigrams, graph_.slice(is_letter, 1, 1, 2), letters);
  }

  TensorId add_lexicon(TensorId logits, TensorId trigrams, TensorId is_whole, TensorId letters) {
    const auto modulo = [&](TensorId values, std::array<int32_t, 2> moduli) {
      return graph_.apply(OpCode::FloorMod, {values, graph_.integers({moduli[0], moduli[1]})});
    };
    const TensorId roots = modulo(graph_.mul(trigrams, is_whole), langid::kFirstModuli);
    const TensorId hashes = modulo(to_words(modulo(graph_.mul(roots, roots), langid::kSecondModuli)),
                                   {tables_.lexicon_keys.shape[0], langid::kFingerprints});
    const TensorId buckets = graph_.reshape(graph_.slice(hashes, 1, 0, 1), {-1});
    const TensorId first_keys =
        with(OpCode::Add, with(OpCode::Mul, graph_.slice(hashes, 1, 1, 2), langid::kBoostLevels), INT16_MIN);
    const TensorId levels =
        graph_.sub(graph_.cast(gather(&WordTables::lexicon_keys, buckets), DType::Int32), first_keys);
    const TensorId words = sum(graph_.apply(OpCode::Minimum, {letters, one_}), 0);
    const TensorId is_alone = graph_.cast(equals(words, one_), DType::Int32);
    constexpr int32_t kHalf = langid::kBoostLevels / 2;
    const TensorId last_level = with(OpCode::Add, with(OpCode::Mul, is_alone, kHalf), kHalf - 1);
    const TensorId boosts = gather(
        &WordTables::boosts, graph_.apply(OpCode::Minimum, {with(OpCode::Maximum, levels, 0), last_level}));
    const int32_t classes = tables_.bias.shape[0];
    const TensorId own = graph_.cast(gather(&WordTables::lexicon_classes, buckets), DType::Int32);
    const TensorId places =
        graph_.reshape(graph_.add(own, with(OpCode::Mul, positions_, classes)), {-1, kLexiconSlots, 1});
    const TensorId corrections = scatter_like(places, boosts, graph_.reshape(logits, {-1}));
    return graph_.add(logits, graph_.reshape(corrections, {-1, classes}));
  }

  /// Adds 0 where `is_allowed` is 1, and takes `penalty` off where it is 0.
  TensorId penalized(TensorId logits, TensorId is_allowed, TensorId penalty) {
    return graph_.add(logits, graph_.mul(graph_.sub(is_allowed, one_), penalty));
  }

  TensorId add_evidence(TensorId logits, TensorId is_own) {
    const TensorId shares = graph_.apply(OpCode::Softmax, {penalized(logits, is_own, graph_.scalar(1e4F))});
    const TensorId lent = graph_.add(shares, sum(graph_.mul(shares, table(&WordTables::loans)), 1));
    return graph_.apply(OpCode::Log, {graph_.add(lent, table(&WordTables::floors))});
  }

  TensorId add_scores(TensorId evidence, TensorId is_own, TensorId script, TensorId letters) {
    const auto with_one = [&](OpCode code, TensorId value) { return graph_.apply(code, {value, one_}); };
    const TensorId unspaced = graph_.mul(letters, gather(&WordTables::words_per_letter, script));
    const TensorId weights = graph_.apply(OpCode::Maximum, {with_one(OpCode::Minimum, letters), unspaced});
    const TensorId own_weights = graph_.mul(is_own, weights);
    const TensorId own_words = sum(own_weights, 0);
    const TensorId own = sum(graph_.mul(own_weights, evidence), 0);
    const TensorId foreign = gather(&WordTables::foreign_evidence, script);
    const TensorId total = graph_.add(own, sum(graph_.mul(graph_.sub(weights, own_weights), foreign), 0));
    const TensorId power =
        graph_.apply(OpCode::Pow, {with_one(OpCode::Maximum, sum(weights, 0)), table(&WordTables::exponent)});
    const TensorId logits = graph_.add(graph_.mul(total, graph_.mul(power, table(&WordTables::temperature))),
                                       table(&WordTables::priors));
    // A text without letters gets the last class.
    std::vector<float> absence(tables_.bias.shape[0], 1e6F);
    absence.back() /= 2;
    const TensorId penalty = graph_.floats("absence", tables_.bias.shape, absence);
    const TensorId shares =
        graph_.apply(OpCode::Softmax, {penalized(logits, with_one(OpCode::Minimum, own_words), penalty)});

    const TensorId shortfall = graph_.sub(graph_.mul(own_words, table(&WordTables::doubt_levels)), own);
    const TensorId slope = graph_.mul(graph_.apply(OpCode::Rsqrt, {with_one(OpCode::Maximum, own_words)}),
                                      table(&WordTables::doubt_slope));
    const TensorId doubt =
        sum(graph_.mul(shares, graph_.apply(OpCode::Logistic, {graph_.mul(shortfall, slope)})), 1);
    return graph_.mul(shares, graph_.sub(one_, graph_.mul(doubt, table(&WordTables::doubt_share))));
  }

  const WordTables& tables_;
  GraphBuilder graph_;
  TensorId text_;
  TensorId one_ = kNoTensor;
  /// For each character: its word's row, and its own.
  TensorId words_ = kNoTensor;
  TensorId positions_ = kNoTensor;
};

}  // namespace

Graph word_graph_of(const WordTables& tables, const std::vector<int32_t>& space_codes, int32_t labels) {
  return WordGraph(tables).build(space_codes, labels);
}

}  // namespace textlite::languages
