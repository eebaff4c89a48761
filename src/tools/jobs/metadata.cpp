#include "tools/jobs/metadata.h"

#include "device/base/error.h"
#include "tools/write/tflite_writer.h"

namespace textlite::jobs {

DescribedModel write_metadata(const Bytes& file, const mediapipe::MetadataOptions& options,
                              Reporter& reporter) {
  ModelFile model = edit_metadata(file, options, reporter);
  if (!options.output.empty()) {
    OutputFile output(options.output);
    write_tflite(model, output);
    reporter.poll();
    output.commit();
  }
  const std::string& path = options.output.empty() ? options.input : options.output;
  inspect::RunsOn runs_on = inspect::where_it_runs(model, path, false, {}, reporter);
  // Question answering is the Task Library's alone.
  if (!runs_on.mediapipe && options.task != Task::QuestionAnswering) {
    reporter.warn(fmt::format("{} runs on {}", path, runs_on.summary));
  }
  return {std::move(model), std::move(runs_on)};
}

}  // namespace textlite::jobs
