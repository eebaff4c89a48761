#include "tools/export/family.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/text.h"

namespace textlite::exporter {

int32_t read_repeats(const Config& config, std::string_view key, int32_t fallback) {
  constexpr int32_t kMaxRepeats = 128;
  const int32_t count = config.size(key, fallback);
  if (count > kMaxRepeats) refuse(config.at(key), fmt::format("textlite exports at most {}", kMaxRepeats));
  return count;
}

int32_t read_kernel_size(const Config& config, std::string_view key, int32_t fallback) {
  const int32_t size = read_repeats(config, key, fallback);
  if (size % 2 == 0) refuse(config.at(key), "it must be odd");
  return size;
}

Nonlinearity read_nonlinearity(const Config& config, std::string_view key, Nonlinearity fallback) {
  using enum Nonlinearity;
  if (!config.has(key)) return fallback;
  const std::string given = config.text(key);
  const std::string name =
      given.starts_with("torch.") ? utf8::fold_case(given.substr(given.rfind('.') + 1)) : given;
  if (io::is_one_of(name, {"gelu", "gelu_python"})) return Gelu;
  if (io::is_one_of(name, {"gelu_new", "gelu_fast", "gelu_accurate", "gelu_pytorch_tanh"})) return GeluTanh;
  if (io::is_one_of(name, {"silu", "swish"})) return Silu;
  if (io::is_one_of(name, {"linear", "identity"})) return None;
  if (name == "relu") return Relu;
  if (name == "tanh") return Tanh;
  if (name == "sigmoid") return Sigmoid;
  fail(ErrorCode::Unsupported,
       "{} is \"{}\", an activation that textlite does not implement; it has gelu, gelu_new, relu, silu, "
       "tanh, sigmoid and linear",
       config.at(key).place(), given);
}

EncoderSpec bert_encoder(const Config& config, std::string prefix, Defaults defaults, ConfigKeys keys) {
  const ConfigKeys usual;
  if (config.has(usual.width)) keys.width = usual.width;
  if (config.has(usual.layers)) keys.layers = usual.layers;
  if (config.has(usual.heads)) keys.heads = usual.heads;
  EncoderSpec spec{.prefix = std::move(prefix), .width = config.size(keys.width, defaults.width)};
  spec.norm.epsilon = static_cast<float>(config.number(keys.epsilon, defaults.epsilon));
  spec.ties_decoder = config.flag("tie_word_embeddings", true);
  spec.spare_modules = {"pooler.dense", "cls.seq_relationship", "embeddings.position_embeddings"};

  spec.embeddings.vocabulary = config.size("vocab_size", defaults.vocabulary);
  spec.embeddings.width = spec.width;
  spec.embeddings.position_count = config.size("max_position_embeddings", defaults.positions);
  spec.embeddings.type_count = config.index("type_vocab_size", defaults.types);

  spec.attention.heads = config.size(keys.heads, defaults.heads);
  spec.attention.head_size = spec.width / spec.attention.heads;
  if (spec.attention.head_size == 0 && config.has(keys.heads))
    refuse(config.at(keys.heads), "there are fewer channels than that");
  spec.feed_forwards = {{.width = config.size(keys.inner_width, defaults.inner_width),
                         .activation = read_nonlinearity(config, keys.activation, defaults.activation)}};
  spec.layers.resize(read_repeats(config, keys.layers, defaults.layers));
  number_layers(spec, "encoder.layer.");
  return spec;
}

void number_layers(EncoderSpec& spec, std::string_view stem) {
  for (size_t index = 0; index < spec.layers.size(); ++index) {
    spec.layers[index].path = fmt::format("{}{}", stem, index);
  }
}

void narrow_embeddings(EncoderSpec& spec, int32_t width, std::string projection) {
  spec.embeddings.width = width;
  if (width != spec.width) spec.embeddings.projection = std::move(projection);
}

HeadSteps then_dense(HeadSteps steps, std::string name) {
  steps.push_back(step::dense(std::move(name)));
  return steps;
}

HeadSteps pooler_steps(std::string dense, Nonlinearity activation) {
  return {step::pool(), step::dense(std::move(dense), activation)};
}

HeadSteps pooler_head(std::string dense, Nonlinearity activation) {
  return then_dense(pooler_steps(std::move(dense), activation), "classifier");
}

HeadSteps two_layer_head(Nonlinearity activation) {
  return {step::pool(), step::dense("classifier.dense", activation), step::dense("classifier.out_proj")};
}

HeadSteps bert_language_head(Nonlinearity activation) {
  return {step::dense("cls.predictions.transform.dense", activation),
          step::norm("cls.predictions.transform.LayerNorm"),
          step::decoder("cls.predictions.decoder", "cls.predictions.bias")};
}

HeadSteps generator_head() {
  return {step::dense("generator_predictions.dense", Nonlinearity::Gelu),
          step::norm("generator_predictions.LayerNorm"), step::decoder("generator_lm_head")};
}

HeadSteps summary_steps(const Config& config, Summary defaults) {
  using enum Pooling;
  if (const std::optional<Config> type = config.find("summary_type")) {
    defaults.pooling = type->as_choice<Pooling>(
        {{"first", FirstToken}, {"last", LastToken}, {"mean", Mean}, {"cls_index", LastToken}});
  }
  HeadSteps steps{step::pool(defaults.pooling)};
  if (config.flag("summary_use_proj", defaults.projects))
    steps.push_back(step::dense("sequence_summary.summary"));
  // Here null means no activation, whatever the default.
  const bool stated = std::ranges::count(config.keys(), "summary_activation") > 0;
  const Nonlinearity activation =
      read_nonlinearity(config, "summary_activation", stated ? Nonlinearity::None : defaults.activation);
  steps.push_back({.operation = HeadStep::Operation::Activate, .activation = activation});
  return steps;
}

std::vector<HeadSpec> usual_heads(HeadSteps classify, HeadSteps choose, HeadSteps fill_mask) {
  return {{Task::TextClassification, std::move(classify)},
          {Task::TokenClassification, {step::dense("classifier")}},
          {Task::QuestionAnswering, {step::dense("qa_outputs")}},
          {Task::FillMask, std::move(fill_mask)},
          {Task::MultipleChoice, std::move(choose)}};
}

}  // namespace textlite::exporter
