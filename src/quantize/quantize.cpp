#include "quantize/quantize.h"

#include "base/error.h"
#include "quantize/weight_only.h"

namespace textlite::quantize {

Result quantize_model(const ModelFile& given, const Options& options, ThreadPool& threads,
                      Reporter& reporter) {
  if (is_static(options.mode) || options.mode == Mode::Auto) {
    fail(ErrorCode::Unsupported, "{} is not available; choose fp16, int8-dynamic or int4",
         name_of(options.mode));
  }
  ModelFile model = given;
  for (Graph& graph : model.graphs) respell_as_linear(graph, options.mode == Mode::Int4);
  const Format format = options.mode == Mode::Fp16   ? Format::Float16
                        : options.mode == Mode::Int4 ? Format::Int4
                                                     : Format::Int8;
  const std::vector<Layer> layers = find_layers(model);
  std::vector<RoundedWeights> rounded;
  for (const Layer& layer : layers) {
    rounded.push_back(round_layer(layer, layer.is_minor ? Format::Float32 : format, threads));
    reporter.progress("rounding weights", rounded.size(), layers.size());
  }
  return {with_rounded_weights(model, layers, rounded)};
}

}  // namespace textlite::quantize
