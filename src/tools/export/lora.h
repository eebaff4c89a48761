#pragma once

#include <optional>
#include <string>

#include "tools/checkpoint/checkpoint.h"
#include "tools/export/weight_store.h"

namespace textlite::exporter {

inline constexpr char kAdapterConfigFile[] = "adapter_config.json";

/// A LoRA adapter, as PEFT saves it.
struct LoraAdapter {
  Config config;
  Weights tensors;
  /// The class that it was trained in, such as "AutoModelForTokenClassification". Empty if it does not say.
  std::string model_class;
};

/// Absent if the checkpoint has no adapter. Other kinds than LoRA, and unknown options, are refused by name.
std::optional<LoraAdapter> read_lora_adapter(const Checkpoint& checkpoint);

/// As PEFT's `merge_and_unload`, in float32.
void merge_lora_adapter(const LoraAdapter& adapter, WeightStore& weights);

}  // namespace textlite::exporter
