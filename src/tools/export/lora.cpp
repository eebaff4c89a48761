#include "tools/export/lora.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "device/base/error.h"
#include "tools/io/text.h"

namespace textlite::exporter {
namespace {

constexpr size_t kMaxAlphaPatterns = 4096;

void refuse_other_adapters(const Config& config) {
  if (config.text("peft_type") != "LORA") {
    refuse(config.at("peft_type"), "textlite merges only LoRA; call merge_and_unload() and save the result");
  }
  refuse_unknown_keys(
      config,
      {// Read here, or by `open_model`.
       "peft_type", "task_type", "auto_mapping", "base_model_name_or_path", "revision", "init_lora_weights",
       "lora_alpha", "alpha_pattern", "use_rslora", "use_dora",
       // The saved tensors show these.
       "r", "rank_pattern", "target_modules", "exclude_modules", "layers_to_transform", "layers_pattern",
       "modules_to_save", "bias", "lora_bias",
       // These matter only in training. PEFT switches `fan_in_fan_out` off for the layers that encoders have.
       "peft_version", "inference_mode", "lora_dropout", "eva_config", "megatron_core", "qalora_group_size",
       "ensure_weight_tying", "fan_in_fan_out"});
  const std::optional<Config> start = config.find("init_lora_weights");
  if (start && start->is_text() && !io::is_one_of(start->as_text(), {"gaussian", "eva", "orthogonal"})) {
    refuse(*start, "that start changes the base model too; call merge_and_unload() and save the result");
  }
}

std::string trained_class(const Config& config) {
  if (!config.has("task_type")) {
    return config.has("auto_mapping") ? config.at("auto_mapping").text("base_model_class", "") : "";
  }
  return config.at("task_type")
      .as_choice<const char*>({{"SEQ_CLS", "AutoModelForSequenceClassification"},
                               {"TOKEN_CLS", "AutoModelForTokenClassification"},
                               {"QUESTION_ANS", "AutoModelForQuestionAnswering"},
                               {"FEATURE_EXTRACTION", "AutoModel"}});
}

/// What multiplies each module's update.
class LoraScaling {
 public:
  explicit LoraScaling(const Config& config)
      : alpha_(config.number("lora_alpha", 8)), is_rank_stabilized_(config.flag("use_rslora", false)) {
    const std::optional<Config> patterns = config.find("alpha_pattern");
    if (!patterns) return;
    if (patterns->keys().size() > kMaxAlphaPatterns) {
      refuse(*patterns, fmt::format("textlite reads at most {} patterns", kMaxAlphaPatterns));
    }
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(1 << 16);
    for (const std::string& key : patterns->keys()) {
      alphas_.push_back(patterns->number(key));
      if (!patterns_.emplace_back(fmt::format(R"((.*\.)?({}))", key), options).ok()) {
        refuse(patterns->at(key), "its key is not a regular expression that textlite can read");
      }
    }
  }

  float of(const std::string& module, int32_t rank) const {
    const auto match =
        std::ranges::find_if(patterns_, [&](const RE2& pattern) { return RE2::FullMatch(module, pattern); });
    const double alpha = match == patterns_.end() ? alpha_ : alphas_[match - patterns_.begin()];
    return static_cast<float>(alpha / (is_rank_stabilized_ ? std::sqrt(rank) : rank));
  }

 private:
  double alpha_;
  bool is_rank_stabilized_;
  std::deque<RE2> patterns_;
  std::vector<double> alphas_;
};

/// `tensors` are the module's, by what follows "lora_" in their names.
void merge_module(const std::string& module, Weights tensors, const LoraScaling& scaling, bool is_dora,
                  WeightStore& weights) {
  const auto require_fit = [&](bool fits, const std::string& part) {
    if (fits) return;
    fail(ErrorCode::BadInput,
         "the adapter's {:.200}.lora_{:.200} is missing, unknown, or of a shape that does not fit its base "
         "model; give --base the model that it was trained on",
         module, part);
  };
  const auto take = [&](const std::string& part, const Shape& shape) {
    const auto tensor = tensors.extract(part);
    require_fit(tensor && tensor.mapped().shape == shape && shape.count() != 0, part);
    return tensor.mapped().floats();
  };
  const auto base_weight = [&](const char* part) {
    if (const Weight* weight = weights.find(module + part)) return *weight;
    fail(ErrorCode::BadInput,
         "the adapter changes {:.200}{}, which its base model lacks; give --base the model that it was "
         "trained on",
         module, part);
  };

  // A linear layer [out, in] gains B A. An embedding table [vocabulary, width] gains its transpose.
  const bool is_table = tensors.contains("embedding_A");
  const Weight base = base_weight(".weight");
  const std::string a_name = is_table ? "embedding_A" : "A.weight";
  require_fit(base.shape.rank() == 2 && tensors[a_name].shape.rank() == 2, a_name);
  const int32_t rank = tensors[a_name].shape[0];
  const int32_t outputs = base.shape[is_table ? 1 : 0];
  const int32_t inputs = base.shape[is_table ? 0 : 1];
  const std::vector<float> a = take(a_name, {rank, inputs});
  const std::vector<float> b = take(is_table ? "embedding_B" : "B.weight", {outputs, rank});
  const std::vector<float> magnitudes = is_dora ? take("magnitude_vector", {outputs}) : std::vector<float>();
  const float scale = scaling.of(module, rank);

  std::vector<float> merged = base.floats();
  std::vector<float> row(inputs);
  for (size_t output = 0; output < static_cast<size_t>(outputs); ++output) {
    const auto cell = [&](size_t input) -> float& {
      return merged[is_table ? input * outputs + output : output * inputs + input];
    };
    std::ranges::fill(row, 0.0F);
    for (size_t inner = 0; inner < static_cast<size_t>(rank); ++inner) {
      const float factor = b[output * rank + inner];
      const float* a_row = &a[inner * inputs];
      for (size_t input = 0; input < row.size(); ++input) row[input] += factor * a_row[input];
    }
    double squares = 0;
    for (size_t input = 0; input < row.size(); ++input) {
      row[input] = cell(input) + scale * row[input];
      squares += double{row[input]} * row[input];
    }
    // DoRA learns each output's length apart from its direction.
    const float stretch = is_dora ? static_cast<float>(magnitudes[output] / std::sqrt(squares)) : 1;
    for (size_t input = 0; input < row.size(); ++input) cell(input) = stretch * row[input];
  }
  weights.set(module + ".weight", {DType::Float32, base.shape, Bytes::own(std::move(merged))});
  if (tensors.contains("B.bias")) {
    const Weight bias = base_weight(".bias");
    const std::vector<float> update = take("B.bias", bias.shape);
    std::vector<float> sums = bias.floats();
    for (size_t index = 0; index < sums.size(); ++index) sums[index] += scale * update[index];
    weights.set(module + ".bias", {DType::Float32, bias.shape, Bytes::own(std::move(sums))});
  }
  for (const auto& left_over : tensors) require_fit(false, left_over.first);
}

std::string without_part(std::string name, std::string_view part) {
  const size_t start = name.find(part);
  return start == std::string::npos ? name : name.erase(start, part.size());
}

}  // namespace

std::optional<LoraAdapter> read_lora_adapter(const Checkpoint& checkpoint) {
  if (!checkpoint.has(kAdapterConfigFile)) return std::nullopt;
  const Config config = checkpoint.config(kAdapterConfigFile);
  refuse_other_adapters(config);
  std::string model_class = trained_class(config);
  const bool is_pickled = !checkpoint.has("adapter_model.safetensors") && checkpoint.has("adapter_model.bin");
  Weights tensors = checkpoint.weights(is_pickled ? "adapter_model.bin" : "adapter_model.safetensors");
  if (tensors.empty()) fail(ErrorCode::Damaged, "the adapter holds no tensors; save it again");
  return LoraAdapter{config, std::move(tensors), std::move(model_class)};
}

void merge_lora_adapter(const LoraAdapter& adapter, WeightStore& weights) {
  constexpr std::string_view kLora = ".lora_";
  std::map<std::string, Weights> modules;
  for (const auto& [saved_name, tensor] : adapter.tensors) {
    std::string name = without_part(saved_name, "base_model.model.");
    if (const size_t start = name.rfind(kLora); start != std::string::npos) {
      const std::string part = name.substr(start + kLora.size());
      modules[name.substr(0, start)][part == "magnitude_vector.weight" ? "magnitude_vector" : part] = tensor;
    } else if (name.find(".original_module.") == std::string::npos) {
      // A head, a trained bias or a resized table, perhaps under the name of PEFT's wrapper.
      for (const char* wrapper : {".base_layer", ".modules_to_save.default", ".modules_to_save"}) {
        name = without_part(name, wrapper);
      }
      weights.set(name, tensor);
    }
  }
  const LoraScaling scaling(adapter.config);
  for (auto& [name, tensors] : modules) {
    merge_module(name, std::move(tensors), scaling, adapter.config.flag("use_dora", false), weights);
  }
}

}  // namespace textlite::exporter
