#include "jobs/quantize_file.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "tflite/reader.h"
#include "write/tflite_writer.h"

namespace textlite::jobs {

QuantizedFile quantize_file(const std::string& input, const std::string& output,
                            const QuantizationOptions& options, Reporter& reporter) {
  if (options.mode == quantize::Mode::None && options.trim_vocabulary.empty()) {
    fail(ErrorCode::Usage, "there is nothing to do; give --quantize MODE, such as int8-dynamic");
  }
  check_quantization_options(options);
  const Bytes bytes = map_file(input);
  OutputFile file(output);
  Quantized quantized =
      in_context(input, [&] { return apply_quantization(read_tflite(bytes), options, reporter); });
  write_tflite(quantized.model, file);
  in_context(output, [&] { read_tflite(file.read_back()); });
  file.commit();
  return {bytes.size(), file.size(), std::move(quantized.findings)};
}

}  // namespace textlite::jobs
