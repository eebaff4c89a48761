#include "device/search/settings.h"

#include <algorithm>
#include <numeric>

#include "device/search/format.h"
#include "device/search/vectors.h"

namespace textlite::search {
namespace {

/// About a paragraph or two: short enough to show as a hit, and for one vector to stand for.
constexpr uint32_t kUsualPassageTokens = 256;
/// What the preprocessor gives a model that states no limit.
constexpr size_t kUnstatedTokenLimit = 512;

/// Reading all of a large table would take longer than all else in opening an index. Training changes
/// nearly every weight, and the scales of quantized rows, which count in full.
uint64_t sampled_hash(std::string_view bytes) {
  constexpr size_t kSamples = 4;
  constexpr size_t kSampleBytes = 4096;
  if (bytes.size() <= kSamples * kSampleBytes) return hash_bytes(bytes);
  const size_t step = (bytes.size() - kSampleBytes) / (kSamples - 1);
  uint64_t hash = bytes.size();
  for (size_t sample = 0; sample < kSamples; ++sample)
    hash = hash_bytes(bytes.substr(sample * step, kSampleBytes), hash);
  return hash;
}

/// A sum, so that it survives a rewrite that only adds metadata or reorders tensors. Indexes store it, so it
/// must never change for a given file.
uint64_t fingerprint_of(const Model& model) {
  const Description& description = model.description();
  uint64_t sum = 0;
  for (const Tensor& tensor : model.file().graphs[description.graph].tensors) {
    if (!tensor.is_constant()) continue;
    const std::vector<float>& scales = tensor.quantization.scales;
    sum += hash_bytes(bytes_of_values(scales.data(), scales.size()), sampled_hash(tensor.data.text()));
  }
  const Manifest& manifest = description.manifest;
  for (const Prompt& prompt : manifest.prompts) sum += hash_bytes(prompt.text, hash_bytes(prompt.name));
  const uint8_t ways[] = {static_cast<uint8_t>(manifest.pooling), manifest.normalize,
                          static_cast<uint8_t>(manifest.similarity), manifest.pool_prompt};
  return sum + hash_bytes(bytes_of_values(ways, std::size(ways)), sampled_hash(manifest.tokenizer.text()));
}

std::string model_name_of(const Model& model, std::string_view file_name) {
  const std::string& source = model.description().manifest.source;
  if (file_name.empty()) return source.empty() ? "a model without a name" : source;
  return source.empty() ? std::string(file_name) : fmt::format("{}, from {}", file_name, source);
}

/// The first of these names that the model has a text for; else its default, unless it has them all empty.
std::string own_prompt(const Manifest& manifest, std::initializer_list<std::string_view> names) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find(manifest.prompts, name, &Prompt::name);
  };
  bool has_empty_one = false;
  for (const std::string_view name : names) {
    if (find(name) == manifest.prompts.end()) continue;
    if (!find(name)->text.empty()) return std::string(name);
    has_empty_one = true;
  }
  return has_empty_one || find(manifest.default_prompt) == manifest.prompts.end() ? ""
                                                                                  : manifest.default_prompt;
}

size_t token_limit(const Model& model) {
  const std::optional<ModelTokenizer>& tokenizer = model.preprocessor().model_tokenizer();
  return tokenizer && tokenizer->max_length != SIZE_MAX ? tokenizer->max_length : kUnstatedTokenLimit;
}

/// The mean of a few vectors, shrunk to the length that their products with each other account for.
std::vector<float> centre_of(Session& session, const std::string& prompt) {
  constexpr std::string_view kUnrelatedTexts[] = {"Heavy rain is expected along the coast tonight.",
                                                  "Stir the onions in butter until they are soft.",
                                                  "The court dismissed the appeal in March.",
                                                  "Restart the router, then open its settings page.",
                                                  "She scored twice in the second half.",
                                                  "Cells divide faster at a higher temperature.",
                                                  "Quarterly profits fell short of forecasts.",
                                                  "His last symphony was never finished."};
  std::vector<Example> examples;
  for (const std::string_view text : kUnrelatedTexts)
    examples.push_back({.text = std::string(text), .prompt = prompt});
  std::vector<float> sum;
  double own_products = 0;
  session.predict_each(examples, {}, [&](size_t index, Prediction&& prediction) {
    if (index == 0) sum.resize(prediction.embedding.size());
    const std::vector<float> vector = comparable_vector(session.model(), std::move(prediction), sum.size());
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += vector[i];
    own_products += dot_product(vector, vector);
  });
  const double all_products = dot_product(sum, sum);
  const double share = all_products > own_products ? 1 - own_products / all_products : 0;
  for (float& value : sum)
    value = static_cast<float>(value * share / static_cast<double>(examples.size() - 1));
  return sum;
}

}  // namespace

void check_embedder(const Model& model) {
  const Description& description = model.description();
  if (model.task() != Task::FeatureExtraction || description.takes_pictures()) {
    fail(ErrorCode::BadInput,
         "an index needs a model that embeds texts, and this one's task is {}; export one such as "
         "sentence-transformers/all-MiniLM-L6-v2",
         description.takes_pictures() ? "on pictures" : name_of(model.task()));
  }
  if (const std::string& why = model.preprocessor().why_only_tensors(); !why.empty())
    fail(ErrorCode::BadInput, "{}, so it cannot embed texts", why);
  const Similarity similarity = description.manifest.similarity;
  if (similarity != Similarity::Cosine && similarity != Similarity::Dot) {
    fail(ErrorCode::Unsupported,
         "this model's vectors are compared by their distance; an index needs one for the cosine or the dot "
         "product");
  }
}

IndexSettings settings_for(Session& session, const IndexOptions& options, std::string_view file_name) {
  const Model& model = session.model();
  check_embedder(model);
  const Manifest& manifest = model.description().manifest;
  const size_t limit = token_limit(model);
  if (options.passage_tokens > limit) {
    fail(ErrorCode::BadInput, "the model reads at most {} tokens, so a passage cannot have {}", limit,
         options.passage_tokens);
  }
  IndexSettings settings{
      .model_name = model_name_of(model, file_name),
      .model_fingerprint = fingerprint_of(model),
      .query_prompt =
          options.query_prompt.value_or(own_prompt(manifest, {"query", "search_query", "retrieval.query"})),
      .document_prompt = options.document_prompt.value_or(
          own_prompt(manifest, {"document", "passage", "corpus", "search_document", "retrieval.passage"})),
      .language = language_named(options.language),
      .passage_tokens = options.passage_tokens != 0
                            ? options.passage_tokens
                            : static_cast<uint32_t>(std::min<size_t>(limit, kUsualPassageTokens))};
  model.preprocessor().feeds({.prompt = settings.query_prompt});  // refuses a misspelt name
  passage_room(model, settings);
  settings.centre = centre_of(session, settings.document_prompt);
  return settings;
}

void check_same_model(const IndexSettings& settings, const Model& model, std::string_view file_name) {
  const uint64_t fingerprint = fingerprint_of(model);
  if (fingerprint == settings.model_fingerprint) return check_embedder(model);
  fail(ErrorCode::BadInput,
       "the index was made with {} (fingerprint {:016x}), not with {} ({:016x}); use that model, in the same "
       "quantization, or build the index anew",
       settings.model_name, settings.model_fingerprint, model_name_of(model, file_name), fingerprint);
}

size_t passage_room(const Model& model, const IndexSettings& settings) {
  constexpr size_t kLeastRoom = 4;
  const Preprocessor& preprocessor = model.preprocessor();
  const std::vector<Feed> feeds = preprocessor.feeds({.prompt = settings.document_prompt});
  const size_t taken = preprocessor.tokenizer() == nullptr ? 0 : feeds.at(0).encodings.at(0).size();
  if (settings.passage_tokens < taken + kLeastRoom) {
    fail(ErrorCode::BadInput,
         "passages of {} tokens have no room for text beside the prompt; allow {} or more, or shorten it",
         settings.passage_tokens, taken + kLeastRoom);
  }
  return settings.passage_tokens - taken;
}

}  // namespace textlite::search
