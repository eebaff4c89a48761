// A checkpoint's weights in either format, a SetFit head, and its configs as far as a graph.

#include <cstdlib>

#include "harness.h"
#include "tools/checkpoint/setfit_head.h"
#include "tools/checkpoint/torch_file.h"
#include "tools/export/convert.h"
#include "tools/export/lora.h"

namespace textlite::fuzz {
namespace {

bool use_weights(const Weights& weights) {
  for (const auto& named : weights) {
    const Weight& weight = named.second;
    if (weight.data.size() != byte_size(weight.type, weight.shape.count())) std::abort();
    touch(weight.data.text());
    if (weight.type != DType::Float32) succeeds([&] { weight.to_float32(); });
  }
  return true;
}

}  // namespace

bool use_safetensors(const Bytes& input) {
  if (!input.text().starts_with("\n=== ")) return use_weights(read_safetensors(input));
  const Files files(input);
  Reporter silent;
  const Checkpoint checkpoint({.name = "."}, silent);
  // An adapter's base is held to this folder, whatever its config names.
  const std::string base = checkpoint.has(exporter::kAdapterConfigFile) ? "." : "";
  // A config may ask for a long table of positions.
  return may_exhaust_memory([&] { exporter::convert(checkpoint, {.base = base}, silent); });
}

bool use_pickle(const Bytes& input) {
  return succeeds([&] { read_setfit_head(input); }) || use_weights(read_torch_file(input));
}

}  // namespace textlite::fuzz
