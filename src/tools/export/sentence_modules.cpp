#include "tools/export/sentence_modules.h"

#include <algorithm>

#include "device/base/error.h"
#include "tools/export/family.h"
#include "tools/export/pooling.h"
#include "tools/export/task_choice.h"

namespace textlite::exporter {
namespace {

struct PoolingName {
  Pooling pooling;
  std::string_view name;
  std::string_view old_flag;
};

/// In the order in which the old flags are joined.
constexpr PoolingName kPoolingNames[] = {
    {Pooling::FirstToken, "cls", "pooling_mode_cls_token"},
    {Pooling::Max, "max", "pooling_mode_max_tokens"},
    {Pooling::Mean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::MeanSqrtLength, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::LastToken, "lasttoken", "pooling_mode_lasttoken"},
};

std::vector<Pooling> read_poolings(const Config& config) {
  std::vector<Pooling> poolings;
  if (const std::optional<Config> modes = config.find("pooling_mode")) {
    for (const Config& mode : modes->is_list() ? modes->items() : std::vector{*modes}) {
      const auto* known = std::ranges::find(kPoolingNames, mode.as_text(), &PoolingName::name);
      if (known == std::end(kPoolingNames)) refuse(mode, "textlite does not implement this pooling");
      poolings.push_back(known->pooling);
    }
  } else {
    for (const PoolingName& known : kPoolingNames) {
      if (config.flag(known.old_flag, false)) poolings.push_back(known.pooling);
    }
  }
  return poolings.empty() ? std::vector{Pooling::Mean} : poolings;
}

/// The class's own name. Its package moved between versions.
std::string module_class(const Config& module) {
  const std::string type = module.text("type");
  if (!type.starts_with("sentence_transformers."))
    refuse(module.at("type"), "that is custom code, which textlite never runs");
  return type.substr(type.rfind('.') + 1);
}

void read_encoder_settings(const Checkpoint& encoder, SentenceModules& modules) {
  for (const char* family : {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta"}) {
    const std::string file = fmt::format("sentence_{}_config.json", family);
    if (!encoder.has(file)) continue;
    const Config config = encoder.config(file);
    if (config.has("max_seq_length")) modules.max_length = config.size("max_seq_length");
    const std::string task = config.text("transformer_task", "feature-extraction");
    if (task == "sequence-classification") {
      modules.task = Task::TextClassification;
    } else if (task != "feature-extraction") {
      refuse(config.at("transformer_task"),
             "textlite exports feature-extraction and sequence-classification");
    }
    for (const char* key : {"processing_kwargs", "query_length", "document_length", "query_expansion"}) {
      if (config.has(key) && config.at(key).to_json() != "{}")
        refuse(config.at(key), "textlite does not implement this option");
    }
    return;
  }
}

void read_model_settings(const Config& config, SentenceModules& modules) {
  if (const std::optional<Config> prompts = config.find("prompts")) {
    for (const std::string& name : prompts->keys())
      modules.prompts.push_back({name, prompts->text(name, "")});
  }
  modules.default_prompt = config.text("default_prompt_name", "");
  if (!modules.default_prompt.empty() &&
      std::ranges::count(modules.prompts, modules.default_prompt, &Prompt::name) == 0) {
    refuse(config.at("default_prompt_name"), "\"prompts\" has no such entry");
  }
  if (config.has("truncate_dim")) modules.kept_width = config.size("truncate_dim");
  if (config.has("activation_fn"))
    modules.cross_encoder_function = read_cross_encoder_function(config, "activation_fn");
}

VectorModule read_vector_module(const Checkpoint& checkpoint, const Config& module) {
  const std::string kind = module_class(module);
  if (kind != "Dense" && kind != "Normalize") {
    refuse(module.at("type"),
           "textlite implements a Transformer, then Pooling, then any Dense and Normalize modules");
  }
  const Checkpoint folder = checkpoint.subfolder(module.text("path"));
  if (folder.has("config.json")) {
    const Config config = folder.config();
    for (const char* key : {"module_input_name", "module_output_name"}) {
      if (config.text(key, "sentence_embedding") != "sentence_embedding")
        refuse(config.at(key), "textlite implements only sentence_embedding");
    }
  }
  return kind == "Dense" ? VectorModule{folder} : VectorModule{};
}

TensorId dense_module(GraphBuilder& graph, const Checkpoint& folder, TensorId input) {
  const GraphBuilder::Scope scope(graph, "dense");
  const Config config = folder.config();
  WeightStore weights(folder.weights(), "");
  const Blocks blocks(graph, weights);
  const int32_t width = config.size("out_features");
  const TensorId output = blocks.dense(input, "linear", width, config.flag("bias", true),
                                       read_nonlinearity(config, "activation_function", Nonlinearity::Tanh));
  if (!config.flag("use_residual", false)) return output;
  return graph.add(output,
                   blocks.width_of(input) == width ? input : blocks.dense(input, "residual", width, false));
}

}  // namespace

bool SentenceModules::is_simple() const {
  return poolings.size() == 1 && !kept_width &&
         std::ranges::none_of(vector_modules,
                              [](const VectorModule& module) { return module.dense.has_value(); });
}

SentenceModules read_sentence_modules(const Checkpoint& checkpoint) {
  SentenceModules modules;
  if (!checkpoint.has("modules.json")) return modules;
  modules.present = true;
  const Config file = checkpoint.config("modules.json");
  const std::vector<Config> listed = file.items();
  if (listed.empty()) refuse(file, "it needs a Transformer module");
  if (module_class(listed[0]) != "Transformer")
    refuse(listed[0].at("type"), "textlite exports models that start with a Transformer module");
  modules.encoder_folder = listed[0].text("path", "");
  read_encoder_settings(checkpoint.subfolder(modules.encoder_folder), modules);

  if (listed.size() > 1) {
    if (module_class(listed[1]) != "Pooling" || modules.task != Task::FeatureExtraction) {
      refuse(
          listed[1].at("type"),
          "textlite implements only Pooling after an embedding Transformer, and nothing after a classifier");
    }
    const Config pooling = checkpoint.subfolder(listed[1].text("path")).config();
    modules.poolings = read_poolings(pooling);
    modules.pool_prompt = pooling.flag("include_prompt", true);
  }
  for (size_t index = 2; index < listed.size(); ++index) {
    modules.vector_modules.push_back(read_vector_module(checkpoint, listed[index]));
  }
  if (const std::string settings = "config_sentence_transformers.json"; checkpoint.has(settings)) {
    read_model_settings(checkpoint.config(settings), modules);
  }
  return modules;
}

TensorId build_embedding(const Blocks& blocks, const SentenceModules& modules, const Tokens& tokens,
                         TensorId states) {
  GraphBuilder& graph = blocks.graph;
  std::vector<TensorId> pooled(modules.poolings.size());
  std::ranges::transform(modules.poolings, pooled.begin(),
                         [&](Pooling pooling) { return pool_tokens(blocks, tokens, states, pooling); });
  TensorId embedding = graph.concatenate(pooled, -1);
  for (const VectorModule& module : modules.vector_modules) {
    embedding = module.dense ? in_context("a Dense module",
                                          [&] { return dense_module(graph, *module.dense, embedding); })
                             : unit_length(blocks, embedding);
  }
  const bool cut = modules.kept_width && *modules.kept_width < blocks.width_of(embedding);
  return cut ? graph.slice(embedding, -1, 0, *modules.kept_width) : embedding;
}

}  // namespace textlite::exporter
