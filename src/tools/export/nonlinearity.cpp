#include "tools/export/nonlinearity.h"

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::exporter {

Nonlinearity read_nonlinearity(const Config& config, std::string_view key, Nonlinearity fallback) {
  using enum Nonlinearity;
  static constexpr std::pair<std::string_view, Nonlinearity> kNames[] = {
      {"gelu", Gelu},
      {"gelu_python", Gelu},
      {"gelu_new", GeluTanh},
      {"gelu_fast", GeluTanh},
      {"gelu_accurate", GeluTanh},
      {"gelu_pytorch_tanh", GeluTanh},
      {"relu", Relu},
      {"silu", Silu},
      {"swish", Silu},
      {"tanh", Tanh},
      {"sigmoid", Sigmoid},
      {"linear", None},
      {"identity", None},
  };
  if (!config.has(key)) return fallback;
  const std::string given = config.text(key);
  const std::string name =
      given.starts_with("torch.") ? utf8::fold_case(given.substr(given.rfind('.') + 1)) : given;
  for (const auto& [known, nonlinearity] : kNames) {
    if (name == known) return nonlinearity;
  }
  fail(ErrorCode::Unsupported,
       "{} is \"{}\", an activation that textlite does not implement; it has gelu, gelu_new, relu, silu, "
       "tanh, sigmoid and linear",
       config.at(key).place(), given);
}

}  // namespace textlite::exporter
