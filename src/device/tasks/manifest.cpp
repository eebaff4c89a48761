#include "device/tasks/manifest.h"

#include <manifest_generated.h>

#include <algorithm>
#include <array>

#include "device/base/error.h"

namespace textlite {
namespace {

constexpr uint32_t kManifestVersion = 3;
constexpr size_t kTokenizerAlignment = 16;

constexpr std::array<std::string_view, 8> kTaskNames = {
    "unknown",   "feature-extraction", "text-classification", "token-classification", "question-answering",
    "fill-mask", "multiple-choice",    "image-classification"};

[[noreturn]] void fail_as_damaged_manifest() {
  fail(ErrorCode::Damaged, "the metadata entry {} is damaged; export or download the model again",
       kManifestEntry);
}

template <typename Enum>
Enum manifest_enum(uint8_t value, Enum last, std::string_view field) {
  if (value > static_cast<uint8_t>(last)) {
    fail(ErrorCode::Unsupported,
         "the model's {} (number {}) is from a newer textlite; update textlite to run it", field, value);
  }
  return static_cast<Enum>(value);
}

ImageSteps read_image_steps(const manifest_format::Image& stored) {
  ImageSteps steps;
  steps.shortest_edge = stored.shortest_edge();
  steps.filter = manifest_enum(stored.filter(), ResizeFilter::Hamming, "resize filter");
  steps.channels_first = stored.channels_first();
  steps.scale = stored.scale();
  if (const auto* mean = stored.mean()) steps.mean.assign(mean->begin(), mean->end());
  if (const auto* deviation = stored.deviation())
    steps.deviation.assign(deviation->begin(), deviation->end());
  return steps;
}

Manifest read_manifest_fields(const manifest_format::Manifest& stored, const Bytes& entry) {
  // Many offsets may name one long string, so the total that is copied is held to the entry's size.
  auto copy = [budget = entry.size()](const flatbuffers::String* text) mutable {
    if (text == nullptr) return std::string();
    if (text->size() > budget) fail_as_damaged_manifest();
    budget -= text->size();
    return text->str();
  };
  Manifest manifest;
  manifest.task = manifest_enum(stored.task(), Task::ImageClassification, "task");
  manifest.source = copy(stored.source());
  manifest.architecture = copy(stored.architecture());
  if (const auto* labels = stored.labels()) {
    for (const auto* label : *labels) manifest.labels.push_back(copy(label));
  }
  manifest.score_function = manifest_enum(stored.score_function(), ScoreFunction::Sigmoid, "score function");
  manifest.scores_in_graph = stored.scores_in_graph();
  if (const auto* tokenizer = stored.tokenizer())
    manifest.tokenizer = entry.slice(tokenizer->data(), tokenizer->size());
  manifest.max_length = stored.max_length();
  manifest.pad_id = stored.pad_id();
  manifest.mask_token = copy(stored.mask_token());
  manifest.choice_count = stored.choice_count();
  manifest.pooling = manifest_enum(stored.pooling(), Pooling::LastToken, "pooling");
  manifest.normalize = stored.normalize();
  manifest.similarity = manifest_enum(stored.similarity(), Similarity::Manhattan, "similarity");
  manifest.composes_text = stored.composes_text();
  if (const auto* columns = stored.text_columns()) {
    for (const auto* column : *columns) manifest.text_columns.push_back(copy(column));
  }
  manifest.ends_with_none = stored.ends_with_none();
  if (const auto* prompts = stored.prompts()) {
    for (const auto* prompt : *prompts)
      manifest.prompts.push_back({copy(prompt->name()), copy(prompt->text())});
  }
  manifest.default_prompt = copy(stored.default_prompt());
  manifest.pool_prompt = stored.pool_prompt();
  if (const auto* image = stored.image()) manifest.image = read_image_steps(*image);
  if (const auto* form = stored.pair_form()) {
    for (const auto* part : *form) manifest.pair_form.push_back(copy(part));
    if (form->size() != kPairFormParts) fail_as_damaged_manifest();
  }
  manifest.max_characters = stored.max_characters();
  manifest.token_mean = manifest_enum(stored.token_mean(), TokenMean::KnownTokens, "mean of tokens");
  if (manifest.max_length < 0 || manifest.max_characters < 0 || manifest.choice_count < 0 ||
      manifest.image.shortest_edge < 0) {
    fail_as_damaged_manifest();
  }
  return manifest;
}

}  // namespace

std::string_view name_of(Task task) { return kTaskNames.at(static_cast<size_t>(task)); }

std::optional<Task> task_named(std::string_view name) {
  const size_t index = std::find(kTaskNames.begin() + 1, kTaskNames.end(), name) - kTaskNames.begin();
  return index < kTaskNames.size() ? std::optional(static_cast<Task>(index)) : std::nullopt;
}

std::optional<Manifest> read_manifest(const ModelFile& file) {
  const Bytes* found = find_entry(file.metadata, kManifestEntry);
  if (found == nullptr) return std::nullopt;
  const Bytes entry = found->aligned(alignof(uint32_t));
  if (entry.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) fail_as_damaged_manifest();
  flatbuffers::Verifier verifier(entry.data(), entry.size());
  if (!manifest_format::VerifyManifestBuffer(verifier)) fail_as_damaged_manifest();

  const auto& stored = *manifest_format::GetManifest(entry.data());
  if (stored.version() > kManifestVersion) {
    fail(ErrorCode::Unsupported,
         "the model is from a newer textlite (its metadata has version {}, and this one reads up to {}); "
         "update textlite to run it",
         stored.version(), kManifestVersion);
  }
  return read_manifest_fields(stored, entry);
}

void write_manifest(const Manifest& manifest, ModelFile& file) {
  flatbuffers::FlatBufferBuilder builder(manifest.tokenizer.size() + 4096);
  builder.ForceVectorAlignment(manifest.tokenizer.size(), 1, kTokenizerAlignment);
  const auto tokenizer = builder.CreateVector(manifest.tokenizer.data(), manifest.tokenizer.size());
  const auto source = builder.CreateString(manifest.source);
  const auto architecture = builder.CreateString(manifest.architecture);
  const auto labels = builder.CreateVectorOfStrings(manifest.labels);
  const auto text_columns = builder.CreateVectorOfStrings(manifest.text_columns);
  const auto mask_token = builder.CreateString(manifest.mask_token);
  const auto default_prompt = builder.CreateString(manifest.default_prompt);

  std::vector<flatbuffers::Offset<manifest_format::Prompt>> prompt_tables;
  prompt_tables.reserve(manifest.prompts.size());
  for (const Prompt& prompt : manifest.prompts) {
    prompt_tables.push_back(
        manifest_format::CreatePromptDirect(builder, prompt.name.c_str(), prompt.text.c_str()));
  }
  const auto prompts = builder.CreateVector(prompt_tables);

  const ImageSteps& steps = manifest.image;
  const auto image =
      manifest_format::CreateImageDirect(builder, steps.shortest_edge, static_cast<uint8_t>(steps.filter),
                                         steps.channels_first, steps.scale, &steps.mean, &steps.deviation);

  const auto pair_form = manifest.pair_form.empty() ? 0 : builder.CreateVectorOfStrings(manifest.pair_form);

  // A reader of version 1 would take every similarity for the cosine, and one of 2 would feed other texts.
  const bool rewrites_texts = !manifest.pair_form.empty() || manifest.max_characters > 0;
  const uint32_t version = rewrites_texts ? 3 : manifest.similarity == Similarity::Cosine ? 1 : 2;
  manifest_format::FinishManifestBuffer(
      builder, manifest_format::CreateManifest(
                   builder, version, static_cast<uint8_t>(manifest.task), source, architecture, labels,
                   static_cast<uint8_t>(manifest.score_function), manifest.scores_in_graph, tokenizer,
                   manifest.max_length, manifest.pad_id, mask_token, manifest.choice_count,
                   static_cast<uint8_t>(manifest.pooling), manifest.normalize, prompts, default_prompt,
                   manifest.pool_prompt, image, static_cast<uint8_t>(manifest.similarity),
                   manifest.composes_text, text_columns, manifest.ends_with_none, pair_form,
                   manifest.max_characters, static_cast<uint8_t>(manifest.token_mean)));

  const auto buffer = std::make_shared<const flatbuffers::DetachedBuffer>(builder.Release());
  set_entry(file.metadata, std::string(kManifestEntry), Bytes({buffer->data(), buffer->size()}, buffer));
}

}  // namespace textlite
