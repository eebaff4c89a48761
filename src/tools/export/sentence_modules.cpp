#include "tools/export/sentence_modules.h"

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/export/family.h"
#include "tools/export/heads.h"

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
  refuse_unknown_keys(config,
                      {"pooling_mode", "include_prompt", "embedding_dimension", "word_embedding_dimension",
                       kPoolingNames[0].old_flag, kPoolingNames[1].old_flag, kPoolingNames[2].old_flag,
                       kPoolingNames[3].old_flag, kPoolingNames[4].old_flag, kPoolingNames[5].old_flag});
  std::vector<Pooling> poolings;
  if (const std::optional<Config> modes = config.find("pooling_mode")) {
    for (const Config& mode : modes->is_list() ? modes->items() : std::vector{*modes}) {
      const std::optional<Pooling> known = pooling_named(mode.as_text());
      if (!known) refuse(mode, "textlite does not implement this pooling");
      poolings.push_back(*known);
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

/// Keyword arguments for a `from_pretrained`, under their older name or their newer.
Config read_arguments(const Config& config, std::string_view older, std::string_view newer) {
  return config.find(config.has(older) ? older : newer).value_or(Config::parse("{}", config.place()));
}

/// Which of the encoder's outputs goes on, and as what.
void read_encoder_output(const Config& config, SentenceModules& modules) {
  const std::optional<Config> modalities = config.find("modality_config");
  if (!modalities) return;
  refuse_unknown_keys(*modalities, {"text", "message"});
  if (const std::optional<Config> message = modalities->find("message")) {
    if (modules.task == Task::FeatureExtraction) {
      refuse(*message,
             "sentence-transformers then puts each text through the chat template, which textlite does only "
             "for rerankers; remove the entry if the model embeds plain text");
    }
    message->one_of("format", {"flat"});
    modules.uses_chat = true;
  }
  const Config text = modalities->at("text");
  refuse_unknown_keys(text, {"method", "method_output_name"});
  text.at("method").as_one_of({"forward"});

  const bool embeds = modules.task == Task::FeatureExtraction;
  const Config output = text.at("method_output_name");
  const std::string name = output.is_text() ? output.as_text() : "";
  modules.uses_pooler = embeds && name == "pooler_output";
  if (!modules.uses_pooler && name != (embeds ? "last_hidden_state" : "logits")) {
    refuse(output, "textlite implements last_hidden_state, pooler_output, and a classifier's logits");
  }
  const std::string_view role = modules.uses_pooler     ? "sentence_embedding"
                                : embeds                ? "token_embeddings"
                                : modules.answer_tokens ? "causal_logits"
                                                        : "scores";
  config.one_of("module_output_name", {role});
}

void read_encoder_settings(const Config& config, SentenceModules& modules) {
  // The tokenizer's loader reads `do_lower_case` and its own arguments.
  // `unpad_inputs` and `backend` change only the speed.
  refuse_unknown_keys(
      config, {"max_seq_length", "do_lower_case", "transformer_task", "modality_config", "module_output_name",
               "model_args", "model_kwargs", "tokenizer_args", "processor_kwargs", "config_args",
               "config_kwargs", "unpad_inputs", "backend"});
  const std::string task =
      config.one_of("transformer_task", {"feature-extraction", "sequence-classification", "text-generation"});
  if (task != "feature-extraction") modules.task = Task::TextClassification;
  if ((task == "text-generation") != modules.answer_tokens.has_value()) {
    refuse(config.find("transformer_task").value_or(config),
           "textlite generates no text, and implements that task only before a LogitScore module");
  }
  read_encoder_output(config, modules);

  refuse_unknown_keys(
      read_arguments(config, "model_args", "model_kwargs"),
      {"dtype", "torch_dtype", "attn_implementation", "add_pooling_layer", "trust_remote_code"});
  std::optional<Config> length =
      read_arguments(config, "tokenizer_args", "processor_kwargs").find("model_max_length");
  if (!length) length = config.find("max_seq_length");
  if (length && length->as_integer() < 1) refuse(*length, "it must be 1 or more");
  if (length) modules.max_length = static_cast<int32_t>(std::min<int64_t>(length->as_integer(), INT32_MAX));
  const Config changes = read_arguments(config, "config_args", "config_kwargs");
  if (!changes.keys().empty()) modules.config_changes = changes;
}

void read_model_settings(const Config& config, SentenceModules& modules) {
  const std::string_view type =
      modules.task == Task::FeatureExtraction ? "SentenceTransformer" : "CrossEncoder";
  if (config.text("model_type", type) != type) {
    refuse(config.at("model_type"),
           "textlite exports a SentenceTransformer, or a CrossEncoder that is one classifier or reranker");
  }
  refuse_unknown_keys(config,
                      {"model_type", "prompts", "default_prompt_name", "truncate_dim", "activation_fn",
                       "similarity_fn_name", "__version__", "requirements", "keep_in_fp32_modules"});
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
  if (const auto name = config.find("similarity_fn_name")) {
    using enum Similarity;
    modules.similarity = name->as_choice<Similarity>(
        {{"cosine", Cosine}, {"dot", Dot}, {"euclidean", Euclidean}, {"manhattan", Manhattan}});
  }
  modules.activation = config.find("activation_fn");
}

AnswerTokens read_answer_tokens(const Config& config) {
  refuse_unknown_keys(config, {"true_token_id", "false_token_id", "module_input_name"});
  config.one_of("module_input_name", {"causal_logits"});
  AnswerTokens tokens{config.at("true_token_id").as_size(0)};
  if (config.has("false_token_id")) tokens.no = config.at("false_token_id").as_size(0);
  return tokens;
}

VectorModule read_vector_module(const Checkpoint& checkpoint, const Config& module) {
  const std::string name = module_class(module);
  if (name != "Dense" && name != "LayerNorm" && name != "Normalize") {
    refuse(module.at("type"),
           "textlite implements a Transformer and Pooling, or a StaticEmbedding, and then Dense, LayerNorm, "
           "Dropout and Normalize");
  }
  const Checkpoint folder = checkpoint.subfolder(module.text("path"));
  if (!module.text("path").empty() && folder.has("config.json")) {
    const Config config = folder.config();
    refuse_unknown_keys(config, {"in_features", "out_features", "bias", "activation_function", "use_residual",
                                 "dimension", "module_input_name", "module_output_name"});
    config.one_of("module_input_name", {"sentence_embedding"});
    config.one_of("module_output_name", {"sentence_embedding"});
  }
  return {name, folder};
}

TensorId dense_module(LayerBuilder& graph, const Config& config, TensorId input) {
  const GraphBuilder::Scope scope(graph, "dense");
  const int32_t width = config.size("out_features");
  const TensorId output = graph.dense(input, "linear", width, config.flag("bias", true),
                                      read_nonlinearity(config, "activation_function", Nonlinearity::Tanh));
  if (!config.flag("use_residual", false)) return output;
  return graph.add(output,
                   graph.width_of(input) == width ? input : graph.dense(input, "residual", width, false));
}

/// A Dense or a LayerNorm, which has weights of its own.
TensorId trained_module(LayerBuilder& graph, const VectorModule& module, TensorId input) {
  WeightStore weights(module.folder.weights(), "");
  WeightStore* const encoder_weights = std::exchange(graph.weights, &weights);
  const TensorId output = module.class_name == "Dense" ? dense_module(graph, module.folder.config(), input)
                                                       : graph.normalize(input, "norm", {.epsilon = 1e-5F});
  graph.weights = encoder_weights;
  weights.refuse_unused();
  return output;
}

}  // namespace

std::optional<Pooling> pooling_named(std::string_view name) {
  const auto* known = std::ranges::find(kPoolingNames, name, &PoolingName::name);
  return known == std::end(kPoolingNames) ? std::nullopt : std::optional(known->pooling);
}

bool SentenceModules::is_simple() const {
  return !is_static && !dimensions && !uses_pooler && poolings.size() == 1 && !kept_width &&
         std::ranges::all_of(vector_modules, &VectorModule::normalizes);
}

SentenceModules read_sentence_modules(const Checkpoint& checkpoint) {
  SentenceModules modules;
  if (!checkpoint.has("modules.json")) return modules;
  modules.present = true;
  const Config file = checkpoint.config("modules.json");
  std::vector<Config> listed = file.items();
  std::erase_if(listed, [](const Config& module) { return module_class(module) == "Dropout"; });
  if (listed.empty()) refuse(file, "it needs a Transformer module");
  modules.is_static = module_class(listed[0]) == "StaticEmbedding";
  if (module_class(listed[0]) != "Transformer" && !modules.is_static)
    refuse(listed[0].at("type"),
           "textlite exports models that start with a Transformer or StaticEmbedding module");
  modules.encoder_folder = listed[0].text("path", "");
  if (modules.encoder_folder == ".") modules.encoder_folder.clear();
  if (listed.size() == 2 && module_class(listed[1]) == "LogitScore") {
    modules.answer_tokens = read_answer_tokens(checkpoint.subfolder(listed[1].text("path")).config());
    modules.task = Task::TextClassification;
    listed.pop_back();
  }
  if (const auto settings = sentence_encoder_config(checkpoint.subfolder(modules.encoder_folder)))
    read_encoder_settings(*settings, modules);

  for (size_t index = 1; index < listed.size(); ++index) {
    if (index > 1 || modules.uses_pooler || modules.is_static) {
      modules.vector_modules.push_back(read_vector_module(checkpoint, listed[index]));
      continue;
    }
    if (module_class(listed[1]) != "Pooling" || modules.task != Task::FeatureExtraction) {
      refuse(
          listed[1].at("type"),
          "textlite implements only Pooling after an embedding Transformer, and nothing after a classifier");
    }
    const Config pooling = checkpoint.subfolder(listed[1].text("path")).config();
    modules.poolings = read_poolings(pooling);
    modules.pool_prompt = pooling.flag("include_prompt", true);
  }
  read_model_settings(checkpoint.config_or_empty("config_sentence_transformers.json"), modules);
  return modules;
}

void check_dimensions(int32_t dimensions, int32_t width) {
  if (dimensions > width) {
    fail(ErrorCode::BadInput, "--dimensions is {}, but the embedding has only {} values; give that or less",
         dimensions, width);
  }
}

TensorId build_embedding(TextBuilder& graph, const SentenceModules& modules, TensorId states) {
  std::vector<TensorId> pooled;
  if (modules.uses_pooler) {
    if (graph.encoder.pooler.empty()) {
      fail(ErrorCode::Unsupported,
           "sentence_bert_config.json asks for pooler_output, which this family lacks");
    }
    pooled.push_back(build_steps(graph, graph.encoder.pooler, states));
  } else {
    for (const Pooling pooling : modules.poolings) pooled.push_back(pool_tokens(graph, states, pooling));
  }
  TensorId embedding = graph.concatenate(pooled, -1);
  const bool normalizes_last = modules.dimensions && modules.normalizes();
  for (const VectorModule& module :
       std::span(modules.vector_modules).first(modules.vector_modules.size() - (normalizes_last ? 1 : 0))) {
    embedding = module.normalizes() ? unit_length(graph, embedding)
                                    : in_context("a module after pooling",
                                                 [&] { return trained_module(graph, module, embedding); });
  }
  if (modules.dimensions) {
    check_dimensions(*modules.dimensions, graph.width_of(embedding));
    embedding = graph.slice(embedding, -1, 0, *modules.dimensions);
    return normalizes_last ? unit_length(graph, embedding) : embedding;
  }
  const bool cut = modules.kept_width && *modules.kept_width < graph.width_of(embedding);
  return cut ? graph.slice(embedding, -1, 0, *modules.kept_width) : embedding;
}

void output_setfit_scores(TextBuilder& graph, const SetFitHead& head, const Manifest& manifest,
                          TensorId embedding) {
  const GraphBuilder::Scope scope(graph, "head");
  if (head.width != graph.width_of(embedding)) {
    fail(ErrorCode::Damaged, "{} takes {} values, and the embedding has {}; save the whole model again",
         kSetFitHeadFile, head.width, graph.width_of(embedding));
  }
  if (head.normalizes_embedding) embedding = unit_length(graph, embedding);
  const auto classes = static_cast<int32_t>(head.biases.size());
  const Linear layer{graph.floats("weight", {classes, head.width}, head.weights),
                     graph.floats("bias", {classes}, head.biases)};
  const TensorId logits = graph.dense(embedding, layer);
  if (head.link != SetFitHead::Link::NormalizedSigmoid) return output_scores(graph, manifest, logits);

  // RSQRT has integer kernels, which DIV lacks.
  const TensorId sigmoids = graph.apply(OpCode::Logistic, {logits});
  const TensorId sum = graph.reduce(OpCode::Sum, sigmoids, -1, true);
  const TensorId inverse_root = graph.apply(OpCode::Rsqrt, {graph.add(sum, graph.scalar(1e-30F))});
  graph.output("probability", graph.mul(graph.mul(sigmoids, inverse_root), inverse_root));
}

}  // namespace textlite::exporter
