#include "tools/export/family.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/text.h"

namespace textlite::exporter {

std::optional<Family> family_of(const Config& config) {
  for (const Family& family : text_families()) {
    if (family.model_type == config.text("model_type", "")) return family;
  }
  return std::nullopt;
}

int32_t read_repeats(const Config& config, std::string_view key, int32_t fallback) {
  constexpr int32_t kMaxRepeats = 128;
  const int32_t count = config.size(key, fallback);
  if (count > kMaxRepeats) refuse(config.at(key), fmt::format("textlite exports at most {}", kMaxRepeats));
  return count;
}

bool is_null(const Config& config, std::string_view key) {
  return !config.has(key) && std::ranges::count(config.keys(), key) > 0;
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

RopeFrequencies read_rope(const std::optional<Config>& parameters, const std::optional<Config>& theta,
                          double usual_theta, int32_t head_size) {
  const auto at_least_one = [](const Config& option) {
    if (option.as_number() < 1 || option.as_number() > 1e30) refuse(option, "it must be from 1 to 1e30");
    return static_cast<float>(option.as_number());
  };
  RopeFrequencies result{theta ? at_least_one(*theta) : static_cast<float>(usual_theta)};
  if (!parameters) return result;

  const Config& rope = *parameters;
  // "dynamic" changes nothing up to `max_position_embeddings`, where texts are cut.
  const std::string type = rope.one_of(rope.has("rope_type") ? "rope_type" : "type",
                                       {"default", "linear", "dynamic", "llama3", "ntk"});
  refuse_unknown_keys(rope,
                      {"rope_type", "type", "rope_theta", "factor", "low_freq_factor", "high_freq_factor",
                       "original_max_position_embeddings", "partial_rotary_factor"});
  if (rope.number("partial_rotary_factor", 1) != 1)
    refuse(rope.at("partial_rotary_factor"), "textlite applies RoPE to whole heads");
  if (rope.has("rope_theta")) result.theta = at_least_one(rope.at("rope_theta"));
  if (type == "default" || type == "dynamic") return result;
  result.factor = at_least_one(rope.at("factor"));
  if (type == "ntk") {
    result.theta *= result.factor;
    result.factor = std::pow(result.factor, 2 / static_cast<float>(head_size));
  } else if (type == "llama3") {
    const double low = rope.number("low_freq_factor");
    const double high = rope.number("high_freq_factor");
    if (!(low > 0 && high > low))
      refuse(rope.at("high_freq_factor"), "it must be above a positive low_freq_factor");
    result.short_wavelength = static_cast<float>(rope.size("original_max_position_embeddings") / high);
    result.long_wavelength = static_cast<float>(rope.size("original_max_position_embeddings") / low);
  }
  return result;
}

void add_rope(const Config& config, std::string_view theta_key, double usual_theta, EncoderSpec& spec) {
  const std::optional<Config> scaling = config.find("rope_scaling");
  const RopeFrequencies rope =
      read_rope(scaling && !scaling->keys().empty() ? scaling : config.find("rope_parameters"),
                config.find(theta_key), usual_theta, spec.attention.head_size);
  for (LayerSpec& layer : spec.layers) layer.rope = rope;
}

Config rope_of_layers(const Config& config, bool sliding, bool is_scaled) {
  const std::optional<Config> by_type = config.find("rope_parameters");
  if (by_type) refuse_unknown_keys(*by_type, {"full_attention", "sliding_attention"});
  const char* const type = sliding ? "sliding_attention" : "full_attention";
  const Config rope = by_type && by_type->has(type) ? by_type->at(type)
                                                    : Config::parse(R"({"rope_type": "default"})",
                                                                    config.place() + ", in \"rope_scaling\"");
  return is_scaled && config.has("rope_scaling") ? rope.updated(config.at("rope_scaling")) : rope;
}

std::optional<bool> is_sliding_layer(const Config& config, size_t index) {
  if (!config.has("layer_types")) return std::nullopt;
  const std::vector<Config> types = config.at("layer_types").items();
  if (index >= types.size()) refuse(config.at("layer_types"), "it needs an entry for each layer");
  return types[index].as_one_of({"full_attention", "sliding_attention"}) == "sliding_attention";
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
