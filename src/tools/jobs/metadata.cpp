#include "tools/jobs/metadata.h"

#include "tools/write/tflite_writer.h"

namespace textlite::jobs {

ModelFile write_metadata(const Bytes& file, const mediapipe::MetadataOptions& options, Reporter& reporter) {
  ModelFile model = edit_metadata(file, options, reporter);
  if (!options.output.empty()) {
    OutputFile output(options.output);
    write_tflite(model, output);
    reporter.poll();
    output.commit();
  }
  mediapipe::warn_of_app_problems(model, options.output.empty() ? options.input : options.output, reporter);
  return model;
}

}  // namespace textlite::jobs
