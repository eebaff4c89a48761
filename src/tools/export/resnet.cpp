#include "tools/export/resnet.h"

#include "device/base/error.h"
#include "tools/export/family.h"
#include "tools/io/text.h"

namespace textlite::exporter {
namespace {

constexpr float kBatchNormEpsilon = 1e-5F;
constexpr int32_t kBottleneckReduction = 4;

struct ConvolutionSpec {
  int32_t channels = 0;
  int32_t size = 1;
  int32_t stride = 1;
  Nonlinearity activation = Nonlinearity::None;
};

struct ResidualStyle {
  bool bottleneck = true;
  bool strides_first = false;
  Nonlinearity activation = Nonlinearity::Relu;
};

/// Applies an operator that can fuse a ReLU, and then `activation`.
TensorId apply_activated(LayerBuilder& graph, OpCode code, std::vector<TensorId> inputs, Options options,
                         Nonlinearity activation) {
  const bool fused = activation == Nonlinearity::Relu;
  if (fused) options.activation = Activation::Relu;
  const TensorId result = graph.apply(code, std::move(inputs), std::move(options));
  return fused ? result : graph.activate(result, activation);
}

TensorId border_amounts(LayerBuilder& graph, int32_t border) {
  return graph.padding({0, 0, border, border, border, border, 0, 0});
}

/// A convolution with its batch norm folded in.
TensorId normalized_convolution(LayerBuilder& graph, const std::string& name, TensorId input,
                                const ConvolutionSpec& spec) {
  const GraphBuilder::Scope scope(graph, name);
  const auto statistic = [&](const char* part) {
    return graph.weight(name + ".normalization." + part, {spec.channels});
  };
  const TensorId deviation =
      graph.apply(OpCode::Sqrt, {graph.add(statistic("running_var"), graph.scalar(kBatchNormEpsilon))});
  const TensorId scale = graph.apply(OpCode::Div, {statistic("weight"), deviation});
  const TensorId shift = graph.mul(statistic("running_mean"), scale);
  const TensorId bias = graph.sub(statistic("bias"), shift);
  const TensorId stored = graph.weight(name + ".convolution.weight",
                                       {spec.channels, graph.width_of(input), spec.size, spec.size});
  const TensorId channels_last = graph.transpose(stored, {0, 2, 3, 1});
  const TensorId filter = graph.mul(channels_last, graph.reshape(scale, {-1, 1, 1, 1}));

  // At stride 2, SAME would put the odd pixel of padding at the end, where PyTorch pads both sides alike.
  const bool same = spec.stride == 1;
  if (!same && spec.size > 1) input = graph.apply(OpCode::Pad, {input, border_amounts(graph, spec.size / 2)});
  return apply_activated(graph, OpCode::Conv2d, {input, filter, bias},
                         {.padding = same ? Padding::Same : Padding::Valid,
                          .stride_height = spec.stride,
                          .stride_width = spec.stride},
                         spec.activation);
}

TensorId resnet_stem(LayerBuilder& graph, TensorId pixels, int32_t channels, Nonlinearity activation) {
  constexpr float kBelowEveryActivation = -1e4F;
  const TensorId features =
      normalized_convolution(graph, "embedder.embedder", pixels, {channels, 7, 2, activation});
  const GraphBuilder::Scope scope(graph, "embedder.pooler");
  const TensorId border = border_amounts(graph, 1);
  const TensorId padded =
      activation == Nonlinearity::Relu
          ? graph.apply(OpCode::Pad, {features, border})
          : graph.apply(OpCode::PadV2, {features, border, graph.scalar(kBelowEveryActivation)});
  return graph.apply(OpCode::MaxPool2d, {padded},
                     {.stride_height = 2, .stride_width = 2, .filter_height = 3, .filter_width = 3});
}

/// The activations inside the branch are ReLU whatever the config says, as in transformers.
std::vector<ConvolutionSpec> residual_branch(const ResidualStyle& style, int32_t channels, int32_t stride) {
  if (!style.bottleneck) return {{channels, 3, stride, Nonlinearity::Relu}, {channels, 3}};
  const int32_t reduced = channels / kBottleneckReduction;
  return {{reduced, 1, style.strides_first ? stride : 1, Nonlinearity::Relu},
          {reduced, 3, style.strides_first ? 1 : stride, Nonlinearity::Relu},
          {channels, 1}};
}

TensorId residual_layer(LayerBuilder& graph, const ResidualStyle& style, const std::string& name,
                        TensorId input, int32_t channels, int32_t stride) {
  TensorId shortcut = input;
  if (channels != graph.width_of(input) || stride != 1) {
    shortcut = normalized_convolution(graph, name + ".shortcut", input, {channels, 1, stride});
  }
  int index = 0;
  for (const ConvolutionSpec& convolution : residual_branch(style, channels, stride)) {
    input = normalized_convolution(graph, fmt::format("{}.layer.{}", name, index++), input, convolution);
  }
  const GraphBuilder::Scope scope(graph, name);
  return apply_activated(graph, OpCode::Add, {input, shortcut}, {}, style.activation);
}

std::vector<int32_t> read_stage_sizes(const Config& config, std::string_view key,
                                      std::vector<int32_t> fallback) {
  if (!config.has(key)) return fallback;
  return io::transformed(config.items(key), [](const Config& size) { return size.as_size(); });
}

}  // namespace

TensorId build_resnet(LayerBuilder& graph, const Config& config, TensorId pixels) {
  const ResidualStyle style{
      .bottleneck = config.one_of("layer_type", {"bottleneck", "basic"}) == "bottleneck",
      .strides_first = config.flag("downsample_in_bottleneck", false),
      .activation = read_nonlinearity(config, "hidden_act", Nonlinearity::Relu)};
  const std::vector<int32_t> widths = read_stage_sizes(config, "hidden_sizes", {256, 512, 1024, 2048});
  const std::vector<int32_t> depths = read_stage_sizes(config, "depths", {3, 4, 6, 3});
  if (widths.size() != depths.size()) {
    fail(ErrorCode::Damaged, "config.json has {} \"hidden_sizes\" but {} \"depths\"", widths.size(),
         depths.size());
  }

  TensorId features = resnet_stem(graph, pixels, config.size("embedding_size", 64), style.activation);
  for (size_t stage = 0; stage < widths.size(); ++stage) {
    const bool shrinks = stage > 0 || config.flag("downsample_in_first_stage", false);
    for (int32_t layer = 0; layer < depths[stage]; ++layer) {
      features = residual_layer(graph, style, fmt::format("encoder.stages.{}.layers.{}", stage, layer),
                                features, widths[stage], shrinks && layer == 0 ? 2 : 1);
    }
  }
  return features;
}

}  // namespace textlite::exporter
