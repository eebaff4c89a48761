#pragma once

#include <memory>
#include <string>

#include "device/base/bytes.h"
#include "device/base/reporter.h"
#include "tools/checkpoint/config.h"
#include "tools/checkpoint/weights.h"
#include "tools/hub/files.h"

namespace textlite {

/// The files of a Hugging Face model. Those of a hub model are downloaded when first needed.
/// A file's name may have folders in it: "1_Pooling/config.json". The reporter must outlive this.
class Checkpoint {
 public:
  Checkpoint(const CheckpointSource& source, Reporter& reporter);

  /// The folder or hub name, for messages.
  const std::string& name() const { return name_; }

  bool has(const std::string& file) const;
  /// These three throw if the file is absent.
  std::string path(const std::string& file) const;
  Bytes read(const std::string& file) const;
  Config config(const std::string& file = "config.json") const;

  /// Maps safetensors or PyTorch weights, sharded or not. Each call reads the files again.
  Weights weights() const;

  /// The checkpoint in one of this one's folders, such as a sentence-transformers module. "" is this one.
  Checkpoint subfolder(const std::string& folder) const;

 private:
  std::string name_;
  std::string prefix_;
  std::shared_ptr<CheckpointFiles> files_;
};

}  // namespace textlite
