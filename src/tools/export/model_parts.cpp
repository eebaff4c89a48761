#include "tools/export/model_parts.h"

#include <re2/re2.h>

#include <algorithm>

#include "device/base/error.h"
#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/export/task_choice.h"

namespace textlite::exporter {
namespace {

Checkpoint open_base(const Checkpoint& folder, const Config& adapter, const ExportRequest& request,
                     Reporter& reporter) {
  if (request.base.empty() && folder.weight_file()) return folder;
  CheckpointSource source{.name = request.base, .cache_dir = folder.cache_dir()};
  if (request.base.empty()) {
    source.name = adapter.text("base_model_name_or_path", "");
    source.revision = adapter.text("revision", "");
  }
  if (source.name.empty()) {
    fail(ErrorCode::BadInput,
         "it is a LoRA adapter that does not name its base model; give that with --base");
  }
  const std::string context =
      request.base.empty()
          ? fmt::format("it is a LoRA adapter for \"{:.200}\"; if that has moved, give it with --base",
                        source.name)
          : "--base";
  return in_context(context, [&] {
    Checkpoint base(source, reporter);
    if (base.name() != folder.name() && base.has(kAdapterConfigFile)) {
      fail(ErrorCode::Unsupported, "{} is an adapter too; merge that one into its own base first",
           base.name());
    }
    return base;
  });
}

/// Its first releases wrote no `model_type`.
bool is_model2vec(const Config& config) {
  return config.text("model_type", config.has("apply_pca") ? "model2vec" : "") == "model2vec";
}

void choose_pooling(ModelParts& parts, const ExportRequest& request) {
  SentenceModules& modules = parts.modules;
  if (request.pooling && (modules.is_static || modules.uses_pooler || modules.poolings.size() > 1))
    fail(ErrorCode::BadInput,
         "the model does not pool in one way that --pooling could replace; leave the flag out");
  if (request.pooling) {
    modules.poolings = {*request.pooling};
  } else if (!modules.present && is_causal_language_model(parts.files.config()) &&
             parts.files.config().flag("is_causal", true)) {
    modules.poolings = {Pooling::LastToken};  // as sentence-transformers chooses
  }
  modules.dimensions = request.dimensions;
}

/// The adapter's folder wins wherever it has a config or a tokenizer of its own.
void put_on_base(ModelParts& parts, const ExportRequest& request, Reporter& reporter) {
  LoraAdapter& adapter = *parts.adapter;
  const Checkpoint folder = parts.files;
  parts.base = open_base(folder, adapter.config, request, reporter);
  if (parts.modules.present) {
    const bool embeds = parts.modules.task == Task::FeatureExtraction;
    adapter.model_class = embeds ? "AutoModel" : "AutoModelForSequenceClassification";
  } else if (adapter.model_class.empty() || adapter.model_class.ends_with("Model")) {
    parts.modules = read_sentence_modules(parts.base);
    parts.base = parts.base.subfolder(parts.modules.encoder_folder);
  }
  const Config config = (folder.has("config.json") ? folder : parts.base).config();
  const bool has_tokenizer =
      std::ranges::any_of(kTokenizerFiles, [&](auto name) { return folder.has(name); });
  parts.files = (has_tokenizer ? folder : parts.base).with_config(config);

  const std::optional<Task> base_task = declared_task(config);
  if (adapter.model_class.empty()) {
    if (base_task == Task::FillMask) parts.amend_config(R"({"architectures": null})");  // the weights tell
    return;
  }
  if (!RE2::FullMatch(adapter.model_class, R"(\w+)"))
    refuse(adapter.config.at("auto_mapping"), "it names no class");
  parts.amend_config(fmt::format(R"({{"architectures": ["{}"]}})", adapter.model_class));
  if (has_labels(base_task.value_or(Task::Unknown)) && base_task != declared_task(parts.files.config())) {
    parts.forget_labels();
  }
}

}  // namespace

ModelParts open_model(const Checkpoint& checkpoint, const ExportRequest& request, Reporter& reporter) {
  SentenceModules modules = read_sentence_modules(checkpoint);
  if (!modules.present && is_model2vec(checkpoint.config_or_empty("config.json")))
    modules.present = modules.is_static = true;
  const Checkpoint encoder = checkpoint.subfolder(modules.encoder_folder);
  ModelParts parts{encoder, encoder, read_lora_adapter(encoder), std::move(modules)};
  if (parts.adapter) {
    put_on_base(parts, request, reporter);
  } else if (!request.base.empty()) {
    fail(ErrorCode::BadInput, "--base is for a LoRA adapter, and there is no {}; leave the flag out",
         kAdapterConfigFile);
  }
  if (parts.modules.config_changes) parts.amend_config(parts.modules.config_changes->to_json());
  choose_pooling(parts, request);

  const bool embeds = parts.modules.present ? parts.modules.task == Task::FeatureExtraction
                                            : !declared_task(parts.files.config());
  if (embeds && request.task.value_or(Task::TextClassification) == Task::TextClassification) {
    parts.modules.setfit = find_setfit_head(checkpoint);
  }
  if (!request.labels.empty())
    parts.files =
        parts.files.with_config(with_labels(parts.files.config_or_empty("config.json"), request.labels));
  return parts;
}

void refuse_stray_files(const Checkpoint& checkpoint, const ModelParts& parts, Task task) {
  // Beside a bare encoder, other weights are likely to be its head, and numbered folders its modules.
  static const RE2 kHeadOrModule(R"(.*\.(bin|joblib|pkl|pt|pth|safetensors|skops)|\d+_[A-Z]\w+)");
  static const RE2 kNoPart(
      R"(\..*|(adapter|openvino)_model.*|model([-.].*)?\.safetensors|pytorch_model[-.].*|)"
      R"((optimizer|rng_state|scaler|scheduler|training_args).*)");
  const bool is_bare = task == Task::FeatureExtraction && !parts.modules.present;
  for (const std::string& name : checkpoint.local_entries()) {
    std::string_view lacking;
    if (name.starts_with("adapter_model.") && !parts.adapter) lacking = kAdapterConfigFile;
    if (name == kSetFitConfigFile && !parts.modules.setfit) lacking = kSetFitHeadFile;
    if (!lacking.empty()) {
      fail(ErrorCode::BadInput, "it has {} but no {}; copy the whole model", name, lacking);
    }
    if (is_bare && RE2::FullMatch(name, kHeadOrModule) && !RE2::FullMatch(name, kNoPart) &&
        name != parts.base.weight_file()) {
      fail(ErrorCode::Unsupported,
           "the export would leave out {}, which no config or modules.json lists; give --task "
           "feature-extraction to export the encoder without it",
           name);
    }
  }
}

}  // namespace textlite::exporter
