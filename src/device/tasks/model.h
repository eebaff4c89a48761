#pragma once

#include <memory>
#include <string>

#include "device/runtime/plan.h"
#include "device/tasks/preprocessor.h"

namespace textlite {

/// A .tflite file, checked and ready to run. Immutable: any number of threads may share one, each with a
/// Session of its own. Copies are cheap.
class Model {
 public:
  explicit Model(ModelFile file, const ModelOptions& options = {}, PlanOptions plan_options = {});
  static Model from_bytes(const Bytes& bytes, const ModelOptions& options = {});
  /// Errors name the path.
  static Model load(const std::string& path, const ModelOptions& options = {});

  const ModelFile& file() const { return *file_; }
  const Plan& plan() const { return *plan_; }
  const Preprocessor& preprocessor() const { return preprocessor_; }
  const Description& description() const { return preprocessor_.description(); }
  Task task() const { return description().task(); }

 private:
  std::shared_ptr<const ModelFile> file_;
  Preprocessor preprocessor_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace textlite
