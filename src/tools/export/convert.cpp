#include "tools/export/convert.h"

#include "device/base/error.h"
#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/export/family.h"
#include "tools/export/fold_constants.h"
#include "tools/export/image_model.h"
#include "tools/export/task_choice.h"
#include "tools/export/text_model.h"

namespace textlite::exporter {
namespace {

/// Options that any family's config may hold.
void refuse_general_options(const Config& config) {
  for (const char* key : {"is_decoder", "is_encoder_decoder", "add_cross_attention", "is_causal"}) {
    refuse_if_true(config, key, "that makes the model a decoder, and textlite exports encoders");
  }
  // Some ModernBERT configs say "sans_pos", which transformers does not read.
  config.one_of("position_embedding_type", {"absolute", "sans_pos"});
  if (const auto pruned = config.find("pruned_heads"); pruned && !pruned->keys().empty()) {
    refuse(*pruned, "textlite does not implement pruned heads");
  }
  if (const auto by_layer = config.find("per_layer_config")) refuse_unknown_keys(*by_layer, {});
  if (config.has("quantization_config")) {
    refuse(config.at("quantization_config"),
           "the weights are quantized already; export the float checkpoint with --quantize");
  }
  declared_task(config);  // refuses a decoder's class before any weights are downloaded
}

Family find_family(const Config& config) {
  const std::string type = config.text("model_type");
  std::string known;
  for (const Family& family : text_families()) {
    if (family.model_type == type) return family;
    known.append(family.model_type).append(", ");
  }
  refuse(config.at("model_type"),
         fmt::format("textlite does not support this architecture; it exports these encoders: {}{}", known,
                     kImageModelType));
}

void warn_of_idle_flags(const ExportRequest& request, const Manifest& manifest, bool is_image,
                        Reporter& reporter) {
  const auto warn_if = [&](bool idle, std::string_view flag) {
    if (idle) reporter.warn(fmt::format("{} has no effect on this {} model", flag, name_of(manifest.task)));
  };
  warn_if(is_image && request.sequence_length, "--sequence-length");
  warn_if(is_image && request.pad_id, "--pad-token-id");
  warn_if(!is_image && request.width, "--width");
  warn_if(!is_image && request.height, "--height");
  warn_if(!is_image && request.channels, "--num-channels");
  warn_if(!has_labels(manifest.task) && !request.labels.empty(), "--labels");
  warn_if(manifest.task != Task::MultipleChoice && request.choice_count, "--num-choices");
}

std::vector<NamedBytes> companion_files(const Checkpoint& checkpoint) {
  std::vector<std::string> names{"config.json", kPreprocessorFile};
  names.insert(names.end(), std::begin(kTokenizerFiles), std::end(kTokenizerFiles));
  std::vector<NamedBytes> files;
  for (const std::string& name : names) {
    if (checkpoint.has(name)) files.push_back({name, checkpoint.read(name)});
  }
  return files;
}

}  // namespace

ExportedModel convert(const Checkpoint& checkpoint, const ExportRequest& request, Reporter& reporter) {
  ModelParts parts = open_model(checkpoint, request, reporter);
  const Config config = parts.files.config();
  if (config.has("auto_map"))
    refuse(config.at("auto_map"), "the model needs custom code, which textlite never runs");
  const bool is_image = config.text("model_type") == kImageModelType;
  const std::optional<Family> family = is_image ? std::nullopt : std::optional(find_family(config));
  refuse_general_options(config);

  if (is_image && parts.adapter) {
    fail(ErrorCode::Unsupported,
         "textlite merges adapters into text models alone; call merge_and_unload() and save the result");
  }

  ExportedModel model;
  Graph graph = family
                    ? convert_text_model(parts, family->read_spec(config), request, model.manifest, reporter)
                    : convert_image_model(parts.files, request, model.manifest);
  if (request.task != Task::FeatureExtraction) refuse_stray_files(checkpoint, parts, model.manifest.task);
  warn_of_idle_flags(request, model.manifest, is_image, reporter);
  model.manifest.architecture = config.text("model_type");
  model.manifest.source = request.source;

  const bool is_folder = request.layout == Layout::Folder;
  model.file = model_of(fold_constants(std::move(graph)), is_folder ? "model" : "serving_default");
  model.file.description = "Exported by textlite";
  write_manifest(model.manifest, model.file);
  if (!is_folder) return model;
  model.companions = companion_files(parts.files);
  for (const Checkpoint& source : {checkpoint, parts.base}) {
    const std::string file = "config.json";
    if (!source.local_entries().empty() && source.has(file) &&
        source.read(file).text() != parts.files.read(file).text()) {
      model.amended_files.push_back(source.path(file));
    }
  }
  return model;
}

}  // namespace textlite::exporter
