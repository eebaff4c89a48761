#include "tools/export/convert.h"

#include <re2/re2.h>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/export/family.h"
#include "tools/export/fold_constants.h"
#include "tools/export/image_model.h"
#include "tools/export/static_model.h"
#include "tools/export/task_choice.h"
#include "tools/export/text_model.h"

namespace textlite::exporter {
namespace {

/// Options that any family's config may hold.
void refuse_general_options(const Config& config, const Family& family) {
  for (const std::string_view key :
       {"is_decoder", "is_causal", "is_encoder_decoder", "add_cross_attention"}) {
    if (family.is_decoder && (key == "is_decoder" || key == "is_causal")) continue;
    refuse_if_true(config, key,
                   "that makes the model a decoder, and textlite exports this family as an encoder");
  }
  for (const char* key : {"num_experts", "num_local_experts", "moe_every_n_layers"}) {
    if (config.integer(key, 0) > 0)
      refuse(config.at(key), "textlite does not implement a mixture of experts");
  }
  if (config.number("partial_rotary_factor", 1) != 1)
    refuse(config.at("partial_rotary_factor"), "textlite applies RoPE to whole heads");
  // Some ModernBERT configs say "sans_pos", which transformers does not read.
  config.one_of("position_embedding_type", {family.position_type, "sans_pos"});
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
  if (const std::optional<Family> family = family_of(config)) return *family;
  std::string known;
  for (const Family& family : text_families()) known.append(family.model_type).append(", ");
  refuse(config.at("model_type"),
         fmt::format("textlite does not support this architecture; it exports these: {}model2vec, {}", known,
                     kImageModelType));
}

/// Code is never run. A class that has the family's own name is taken for a copy of what textlite builds.
void check_remote_code(const Config& config, Reporter& reporter) {
  const std::optional<Config> classes = config.find("auto_map");
  if (!classes) return;
  const std::optional<Family> family = family_of(config);
  std::string stem = utf8::fold_case(family ? family->model_type : "");
  RE2::GlobalReplace(&stem, "_text$|[-_]", "");
  const RE2 own_class(fmt::format(R"((?i).*\.{}(text)?(config|model|for[a-z]+))", stem));
  for (const std::string& key : classes->keys()) {
    const std::optional<Config> name = classes->find(key);
    if (name && (!family || !name->is_text() || !RE2::FullMatch(name->as_text(), own_class)))
      refuse(*name, "the model needs custom code, which textlite never runs");
  }
  if (family && !family->began_as_remote_code && !classes->keys().empty()) {
    reporter.warn(fmt::format(
        "\"auto_map\" names code of the model's own, which is not run; the export is transformers' {} model",
        family->model_type));
  }
}

void refuse_text_generation(const ModelParts& parts, const ExportRequest& request) {
  const Config config = parts.files.config();
  if (parts.modules.present || request.task || !is_causal_language_model(config)) return;
  refuse(config.at("architectures").items()[0],
         "textlite generates no text; give --task feature-extraction to embed with the model, or --task "
         "text-ranking if it is a yes-or-no reranker");
}

Graph convert_parts(ModelParts& parts, const ExportRequest& request, Manifest& manifest, Reporter& reporter) {
  if (parts.modules.is_static) {
    manifest.architecture = kStaticArchitecture;
    return convert_static_model(parts, request, manifest, reporter);
  }
  const Config config = parts.files.config();
  check_remote_code(config, reporter);
  manifest.architecture = config.text("model_type");
  const bool is_image = manifest.architecture == kImageModelType;
  const Family family = is_image ? Family() : find_family(config);
  refuse_general_options(config, family);
  refuse_text_generation(parts, request);
  if (is_image && parts.adapter) {
    fail(ErrorCode::Unsupported,
         "textlite merges adapters into text models alone; call merge_and_unload() and save the result");
  }
  if (is_image && (request.is_static || request.pooling || request.dimensions))
    fail(ErrorCode::BadInput,
         "--static, --pooling and --dimensions are for models that embed text; leave them out");
  if (is_image) return convert_image_model(parts.files, request, manifest);
  if (!request.is_static)
    return convert_text_model(parts, family.read_spec(config), request, manifest, reporter);
  manifest.architecture = kStaticArchitecture;
  return distil_static_model(parts, family.read_spec(config), request, manifest, reporter);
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
  ExportedModel model;
  Graph graph = convert_parts(parts, request, model.manifest, reporter);
  if ((request.pooling || request.dimensions) && model.manifest.task != Task::FeatureExtraction) {
    fail(ErrorCode::BadInput,
         "--pooling and --dimensions are for embedders, and this is a {} model; leave them out, or give "
         "--task feature-extraction",
         name_of(model.manifest.task));
  }
  if (request.task != Task::FeatureExtraction) refuse_stray_files(checkpoint, parts, model.manifest.task);
  warn_of_idle_flags(request, model.manifest, model.manifest.architecture == kImageModelType, reporter);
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
