#include "tools/export/image_model.h"

#include <algorithm>

#include "device/base/error.h"
#include "tools/export/family.h"
#include "tools/export/heads.h"
#include "tools/export/resnet.h"
#include "tools/export/task_choice.h"

namespace textlite::exporter {
namespace {

/// ConvNeXt's processor, which ResNet uses, crops below this size and stretches from it on.
constexpr int32_t kStretchedSize = 384;
constexpr float kFullPixel = 255;

struct ImagePlan {
  int32_t height = 0;
  int32_t width = 0;
  int32_t channels = 0;
  ImageSteps steps;
};

Config find_preprocessor(const Checkpoint& checkpoint) {
  if (const auto nested = checkpoint.config_or_empty("processor_config.json").find("image_processor"))
    return *nested;
  if (!checkpoint.has(kPreprocessorFile)) {
    fail(ErrorCode::BadInput,
         "{} has no {}, so nothing says how its pictures are resized and normalized; save the image "
         "processor that it was trained with beside it",
         checkpoint.name(), kPreprocessorFile);
  }
  return checkpoint.config(kPreprocessorFile);
}

Config read_preprocessor(const Checkpoint& checkpoint, const ExportRequest& request) {
  Config config = find_preprocessor(checkpoint);
  for (const char* key : {"image_processor_type", "feature_extractor_type"}) {
    if (!config.text(key, "ConvNext").starts_with("ConvNext"))
      refuse(config.at(key), "textlite implements ConvNeXt's image processor");
  }
  refuse_unknown_keys(
      config, {// Read here.
               "crop_pct", "do_normalize", "do_rescale", "do_resize", "image_mean", "image_std", "resample",
               "rescale_factor", "size",
               // These change no pixel of a picture in RGB.
               "crop_size", "data_format", "device", "disable_grouping", "do_convert_rgb",
               "feature_extractor_type", "image_processor_type", "pad_size", "processor_class",
               "return_tensors", "_processor_class", "_valid_processor_keys"});
  if (!config.flag("do_resize", true) && !(request.width && request.height)) {
    refuse(config.at("do_resize"),
           "a graph takes pictures of one size; give that of yours with --width and --height");
  }
  return config;
}

std::vector<float> read_channel_values(const Config& config, std::string_view key, int32_t channels) {
  constexpr float kDefault = 0.5F;
  std::vector<float> values(channels, kDefault);
  if (!config.has(key)) return values;
  const Config given = config.at(key);
  const std::vector<Config> items = given.is_list() ? given.items() : std::vector(channels, given);
  if (items.size() != channels)
    refuse(given, fmt::format("it needs a value for each of {} channels", channels));
  std::ranges::transform(items, values.begin(), &Config::as_number);
  return values;
}

/// The size to which the shorter side is resized before `side` pixels are cut from it; 0 to stretch instead.
int32_t edge_before_crop(const Config& preprocessor, int32_t side) {
  if (side >= kStretchedSize || !preprocessor.flag("do_resize", true)) return 0;
  const double share = preprocessor.number("crop_pct", 0.875);
  if (share < 0.1 || share > 1) refuse(preprocessor.at("crop_pct"), "it must be from 0.1 to 1");
  return static_cast<int32_t>(side / share);
}

ImagePlan plan_image(const Config& config, const Config& preprocessor, const ExportRequest& request) {
  const std::optional<Config> size = preprocessor.find("size");
  const int32_t side =
      size && size->is_object() ? size->size("shortest_edge") : preprocessor.size("size", kStretchedSize);
  ImagePlan plan{request.height.value_or(side), request.width.value_or(side),
                 read_repeats(config, "num_channels", 3)};
  if (request.channels && request.channels != plan.channels) {
    fail(ErrorCode::BadInput, "--num-channels is {}, but the model takes {}; leave the flag out",
         *request.channels, plan.channels);
  }
  ImageSteps& steps = plan.steps;
  steps.shortest_edge = edge_before_crop(preprocessor, std::max(plan.height, plan.width));
  const int32_t filter = preprocessor.index("resample", static_cast<int32_t>(ResizeFilter::Bicubic));
  if (filter > static_cast<int32_t>(ResizeFilter::Hamming))
    refuse(preprocessor.at("resample"), "Pillow's filters are numbered from 0 to 5");
  steps.filter = static_cast<ResizeFilter>(filter);
  steps.channels_first = request.layout == Layout::Folder;
  steps.scale = preprocessor.flag("do_rescale", true)
                    ? static_cast<float>(preprocessor.number("rescale_factor", 1 / kFullPixel))
                    : 1;
  if (preprocessor.flag("do_normalize", true)) {
    steps.mean = read_channel_values(preprocessor, "image_mean", plan.channels);
    steps.deviation = read_channel_values(preprocessor, "image_std", plan.channels);
    if (std::ranges::count(steps.deviation, 0.0F) > 0)
      refuse(preprocessor.at("image_std"), "it may not be 0");
  }
  return plan;
}

/// Moves the normalization from `steps` into the graph, whose input is then from 0 to 1. MediaPipe cannot
/// normalize each channel on its own.
TensorId normalize_pixels(GraphBuilder& graph, TensorId pixels, ImageSteps& steps) {
  const GraphBuilder::Scope scope(graph, "normalize");
  const int32_t channels = graph.shape(pixels)[-1];
  std::vector<float> factors(channels, steps.scale * kFullPixel);
  std::vector<float> offsets(channels);
  for (size_t channel = 0; channel < steps.mean.size(); ++channel) {
    factors[channel] /= steps.deviation[channel];
    offsets[channel] = -steps.mean[channel] / steps.deviation[channel];
  }
  steps = {.shortest_edge = steps.shortest_edge, .filter = steps.filter, .scale = 1 / kFullPixel};
  const TensorId scaled = graph.mul(pixels, graph.floats("factors", {channels}, std::move(factors)));
  return graph.add(scaled, graph.floats("offsets", {channels}, std::move(offsets)));
}

TensorId declare_pixels(GraphBuilder& graph, ImagePlan& plan, int32_t batch) {
  if (plan.steps.channels_first) {
    const Shape shape{batch, plan.channels, plan.height, plan.width};
    return graph.transpose(graph.input("pixel_values", DType::Float32, shape), {0, 2, 3, 1});
  }
  const Shape shape{batch, plan.height, plan.width, plan.channels};
  return normalize_pixels(graph, graph.input("pixel_values", DType::Float32, shape), plan.steps);
}

void output_image_head(LayerBuilder& graph, const Manifest& manifest, Layout layout, TensorId features) {
  const GraphBuilder::Scope scope(graph, "head");
  const bool embeds = manifest.task == Task::FeatureExtraction;
  if (embeds && layout == Layout::Folder)
    return graph.output("last_hidden_state", graph.transpose(features, {0, 3, 1, 2}));
  const TensorId pooled = graph.apply(OpCode::Mean, {features, graph.integers({1, 2})});
  if (embeds) return graph.output("embedding", pooled);
  output_scores(graph, manifest,
                graph.dense(pooled, "classifier.1", static_cast<int32_t>(manifest.labels.size())));
}

}  // namespace

Graph convert_image_model(const Checkpoint& checkpoint, const ExportRequest& request, Manifest& manifest) {
  const Config config = checkpoint.config();
  ImagePlan plan = plan_image(config, read_preprocessor(checkpoint, request), request);
  WeightStore weights(checkpoint.weights(), std::string(kImageModelType));
  Offer classifier{Task::ImageClassification, "classifier.1.weight"};
  if (weights.find("classifier.1.weight") != nullptr) classifier.missing_weight.reset();

  manifest.task = choose_task(config, {classifier}, request.task);
  if (manifest.task == Task::ImageClassification) {
    manifest.labels = read_labels(config);
    manifest.score_function = read_score_function(config, manifest.labels.size());
    manifest.scores_in_graph = request.layout == Layout::File;
  }

  LayerBuilder graph(weights);
  const TensorId pixels = declare_pixels(graph, plan, request.batch_size.value_or(1));
  manifest.image = plan.steps;
  output_image_head(graph, manifest, request.layout, build_resnet(graph, config, pixels));
  if (request.task != Task::FeatureExtraction) weights.refuse_unused();
  return std::move(graph).finish();
}

}  // namespace textlite::exporter
