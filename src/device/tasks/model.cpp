#include "device/tasks/model.h"

#include "device/base/error.h"
#include "device/tflite/reader.h"

namespace textlite {

Model::Model(ModelFile file, const ModelOptions& options, PlanOptions plan_options)
    : file_(std::make_shared<const ModelFile>(std::move(file))),
      preprocessor_(*file_, options),
      plan_(std::make_shared<const Plan>(file_->graphs[description().graph], plan_options)) {}

Model Model::from_bytes(const Bytes& bytes, const ModelOptions& options) {
  return Model(read_tflite(bytes), options);
}

Model Model::load(const std::string& path, const ModelOptions& options) {
  ModelFile file = read_tflite_file(path);
  return in_context(path, [&] { return Model(std::move(file), options); });
}

}  // namespace textlite
