#include "android/runtime/annotator/span_network.h"

#include <farmhash.h>

#include "android/runtime/icu.h"
#include "android/runtime/softmax.h"
#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tflite/reader.h"

namespace textlite::android {
namespace {

constexpr int32_t kMostContextTokens = 64;

void refuse_other_features(const wire::FeatureOptions& options) {
  const std::pair<bool, const char*> features[] = {
      {options.has_selection_flag(), "the selection mask feature"},
      {or_empty(options.pattern_flags()).size() > 0, "the regular expression feature"},
      {options.reads_one_line(), "reading only the line with the click"},
      {or_empty(options.allowed_ngrams()).size() > 0, "a list of allowed character n-grams"},
      {!or_empty(options.bounds()).enabled(), "a network without bounds-sensitive features"},
      {options.version() != 2, "a feature version other than 2"}};
  for (const auto& [is_used, name] : features) {
    if (is_used) fail(ErrorCode::Unsupported, "{} is not implemented", name);
  }
}

/// Android's files leave the input's shape to the caller.
Graph graph_for_batches(const Bytes& tflite, size_t span_size) {
  Graph graph = std::move(read_tflite(tflite).graphs.at(0));
  if (graph.inputs.size() != 1 || graph.outputs.size() != 1 ||
      graph.tensors[graph.inputs[0]].type != DType::Float32 || graph.tensors[graph.inputs[0]].is_constant()) {
    fail(ErrorCode::Damaged, "it must have one float input and one output");
  }
  const int32_t width = checked_option("the size of its input", static_cast<int32_t>(span_size), 1, 1 << 16);
  graph.tensors[graph.inputs[0]].shape = {1, width};
  graph.tensors[graph.inputs[0]].signature = Shape{-1, width};
  return graph;
}

}  // namespace

Bytes inner_file(const Bytes& file, const flatbuffers::Vector<uint8_t>* field) {
  const std::span<const uint8_t> bytes = bytes_of(field);
  if (bytes.empty()) fail(ErrorCode::Damaged, "it is missing");
  return file.slice(bytes.data(), bytes.size());
}

BucketTable::BucketTable(const Bytes& file, const wire::AnnotatorRoot& root) {
  const ModelFile model = read_tflite(inner_file(file, root.embedding_file()));
  const std::vector<Tensor>& tensors = model.graphs.at(0).tensors;
  if (tensors.size() != 2 || tensors[0].type != DType::UInt8 || tensors[0].shape.rank() != 2 ||
      tensors[1].type != DType::Float32 || tensors[1].shape != Shape{tensors[0].shape[0], 1}) {
    fail(ErrorCode::Damaged, "it must be two tensors: rows of bytes, and a float scale for each row");
  }
  values_ = tensors[0].data;
  scales_ = tensors[1].data;
  const wire::FeatureOptions& options = or_empty(root.classification_features());
  matrix_ = {.type = ngrams::MatrixType::Packed,
             .rows = tensors[0].shape[0],
             .columns = options.embedding_width(),
             .bits = options.embedding_bits(),
             .data = values_.view(),
             .scales = scales_.view()};
  ngrams::validate(matrix_);

  const wire::StoredMask& mask = or_empty(root.pruning_mask());
  if (mask.enabled())
    mask_.emplace(numbers_of(mask.words()), mask.buckets(), mask.shared_row(), matrix_.rows);
}

int32_t BucketTable::row_of(int32_t bucket) const {
  if (bucket < 0 || bucket >= buckets())
    fail(ErrorCode::BadInput, "no bucket {} among {}", bucket, buckets());
  return mask_ ? mask_->row_of(bucket) : bucket;
}

void BucketTable::add_embedding(std::span<const int32_t> buckets, std::span<float> sum) const {
  std::vector<int32_t> rows;
  rows.reserve(buckets.size());
  for (const int32_t bucket : buckets) rows.push_back(row_of(bucket));
  ngrams::add_mean_of_rows(matrix_, rows, sum);
}

int32_t checked_option(std::string_view name, int32_t value, int32_t lowest, int32_t highest) {
  if (value < lowest || value > highest) {
    fail(ErrorCode::Damaged, "{} is {}, but must be from {} to {}", name, value, lowest, highest);
  }
  return value;
}

SpanFeatures::SpanFeatures(const wire::FeatureOptions& options, const BucketTable& table)
    : table_(table),
      options_(options),
      bounds_(or_empty(options.bounds())),
      tokenizer_(options),
      supported_(options.supported()),
      ngram_sizes_(numbers_of(options.ngram_sizes())) {
  refuse_other_features(options);
  const ngrams::Matrix& matrix = table.matrix();
  if (options.embedding_width() != matrix.columns || options.embedding_bits() != matrix.bits) {
    fail(ErrorCode::Damaged, "it disagrees with the other network on the embedding's width or bits");
  }
  checked_option("the embedding's width", matrix.columns, 1, 1024);
  checked_option("the number of buckets", options_.buckets(), 1, table.buckets());
  checked_option("the longest word", options_.longest_word(), 0, 1024);
  checked_option("the number of n-gram sizes", static_cast<int32_t>(ngram_sizes_.size()), 0, 32);
  for (const int32_t size : ngram_sizes_) checked_option("an n-gram's size", size, 1, 64);

  for (const int32_t count :
       {bounds_.tokens_before(), bounds_.first_tokens(), bounds_.last_tokens(), bounds_.tokens_after()})
    checked_option("a number of context tokens", count, 0, kMostContextTokens);

  padding_.resize(token_size());
  embed_token("", padding_);
}

size_t SpanFeatures::span_size() const {
  const size_t slots = bounds_.tokens_before() + bounds_.first_tokens() + bounds_.last_tokens() +
                       bounds_.tokens_after() + (bounds_.has_mean() ? 1 : 0);
  return slots * token_size() + (bounds_.has_length() ? 1 : 0);
}

bool SpanFeatures::supports(const Text& text, std::span<const Span> tokens) const {
  size_t supported = 0;
  size_t total = 0;
  for (const Span token : tokens) {
    supported += supported_.count_inside(text.code_points(token));
    total += token.size();
  }
  return static_cast<float>(supported) / static_cast<float>(std::max<size_t>(total, 1)) >=
         options_.least_supported_share();
}

std::u32string SpanFeatures::normalized(std::string_view token) const {
  const bool counts_code_points = options_.counts_code_points();
  std::u32string word;
  for (size_t position = 0; position < token.size();) {
    char32_t unit =
        counts_code_points ? utf8::next(token, position) : static_cast<uint8_t>(token[position++]);
    if (counts_code_points || unit < 0x80) {
      if (options_.zeroes_digits() && u_isdigit(unit)) unit = '0';
      if (options_.lowers_case() && u_isupper(unit)) unit = u_tolower(unit);
    }
    word += unit;
  }
  const size_t half = options_.longest_word() / 2;
  if (word.size() > (counts_code_points ? 2 * half : options_.longest_word())) {
    word.replace(half, word.size() - 2 * half, U"\1");
  }
  return U'^' + word + U'$';
}

std::vector<int32_t> SpanFeatures::buckets_of(std::string_view token) const {
  const auto bucket_of = [&](std::string_view ngram) {
    return static_cast<int32_t>(util::Fingerprint64(ngram.data(), ngram.size()) % options_.buckets());
  };
  if (token.empty()) return {bucket_of("<PAD>")};

  std::string bytes;
  std::vector<size_t> boundaries = {0};
  for (const char32_t unit : normalized(token)) {
    options_.counts_code_points() ? utf8::append(bytes, unit) : bytes.push_back(static_cast<char>(unit));
    boundaries.push_back(bytes.size());
  }
  if (ngram_sizes_.empty()) return {bucket_of(bytes)};

  std::vector<int32_t> buckets;
  for (const size_t size : ngram_sizes_) {
    const size_t margin = size == 1 ? 1 : 0;  // '^' and '$' alone say nothing
    for (size_t first = margin; first + size + margin < boundaries.size(); ++first) {
      const size_t start = boundaries[first];
      buckets.push_back(bucket_of(std::string_view(bytes).substr(start, boundaries[first + size] - start)));
    }
  }
  return buckets;
}

void SpanFeatures::embed_token(std::string_view token, std::span<float> vector) const {
  table_.add_embedding(buckets_of(token), vector.first(table_.matrix().columns));
  if (!options_.has_case_flag()) return;
  size_t position = 0;
  const char32_t initial = token.empty() ? 0 : utf8::next(token, position);
  vector.back() = (options_.counts_code_points() || initial < 0x80) && u_isupper(initial) ? 1 : -1;
}

void SpanFeatures::append_span(std::span<const float* const> token_vectors, Span tokens,
                               std::vector<float>& out) const {
  const size_t size = token_size();
  const auto append_slots = [&](Span slots, Span visible) {
    for (int32_t slot = slots.start; slot < slots.end; ++slot) {
      const float* vector = visible.contains({slot, slot + 1}) ? token_vectors[slot] : padding_.data();
      out.insert(out.end(), vector, vector + size);
    }
  };
  const auto token_count = static_cast<int32_t>(token_vectors.size());
  append_slots({tokens.start - bounds_.tokens_before(), tokens.start + bounds_.first_tokens()},
               {0, tokens.end});
  append_slots({tokens.end - bounds_.last_tokens(), tokens.end + bounds_.tokens_after()},
               {tokens.start, token_count});

  const auto length = static_cast<float>(tokens.size());
  if (bounds_.has_mean()) {
    out.resize(out.size() + size);
    const std::span<float> mean = std::span(out).last(size);
    for (const float* vector : token_vectors.subspan(tokens.start, tokens.size())) {
      for (size_t index = 0; index < size; ++index) mean[index] += vector[index] / length;
    }
  }
  if (bounds_.has_length()) out.push_back(length);
}

std::vector<const float*> TokenVectors::of(std::span<const Span> tokens) {
  std::vector<const float*> vectors;
  vectors.reserve(tokens.size());
  for (const Span token : tokens) {
    const auto [entry, is_new] = known_.try_emplace(text_.utf8(token), features_.token_size());
    if (is_new) features_.embed_token(entry->first, entry->second);
    vectors.push_back(entry->second.data());
  }
  return vectors;
}

SpanNetwork::SpanNetwork(const Bytes& tflite, const wire::FeatureOptions& options, const BucketTable& table,
                         size_t outputs)
    : features_(options, table), plan_(graph_for_batches(tflite, features_.span_size())), outputs_(outputs) {
  ThreadPool this_thread;
  Executor executor(plan_, this_thread);
  run(std::vector<float>(features_.span_size()), executor);
}

std::span<const float> SpanNetwork::run(std::span<const float> span_vectors, Executor& executor) const {
  const auto width = static_cast<int32_t>(features_.span_size());
  const auto count = static_cast<int32_t>(span_vectors.size() / width);
  const TensorView input{DType::Float32, {count, width}, span_vectors.data(), span_vectors.size_bytes()};
  const TensorView& output = executor.run({&input, 1})[0];
  if (output.type != DType::Float32 || output.shape != Shape{count, static_cast<int32_t>(outputs_)}) {
    fail(ErrorCode::Damaged, "its output is {}, where {} floats for each of {} spans are needed",
         output.shape.to_string(), outputs_, count);
  }
  check_logits(output.as<float>());
  return output.as<float>();
}

}  // namespace textlite::android
