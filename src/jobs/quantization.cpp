#include "jobs/quantization.h"

#include "base/error.h"
#include "quantize/quantize.h"

namespace textlite::jobs {

void check_quantization_options(const QuantizationOptions& options) {
  if (options.fallback_to_float && !quantize::is_static(options.mode)) {
    fail(ErrorCode::Usage, "--fallback-to-float needs --quantize int8 or int8x16");
  }
}

Quantized apply_quantization(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter) {
  if (options.mode == quantize::Mode::None) return {model, model};
  ThreadPool threads(options.threads);
  return {quantize::quantize_model(model, {.mode = options.mode}, threads, reporter).model, model};
}

}  // namespace textlite::jobs
