#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "device/base/reporter.h"
#include "tools/checkpoint/config.h"
#include "tools/checkpoint/weights.h"
#include "tools/hub/hub.h"

namespace textlite {

/// The files of a Hugging Face model. Those of a hub model are downloaded when first needed.
/// A file's name may have folders in it: "1_Pooling/config.json". The reporter must outlive this.
class Checkpoint {
 public:
  Checkpoint(const CheckpointSource& source, Reporter& reporter);

  /// The folder or hub name, for messages.
  const std::string& name() const { return name_; }

  const std::string& cache_dir() const { return cache_dir_; }

  /// The names in a folder on disk, sorted. A hub model gives none.
  std::vector<std::string> local_entries() const;

  bool has(const std::string& file) const;
  /// These three throw if the file is absent.
  std::string path(const std::string& file) const;
  Bytes read(const std::string& file) const;
  Config config(const std::string& file = "config.json") const;
  Config config_or_empty(const std::string& file) const {
    return has(file) ? config(file) : Config::parse("{}", file);
  }

  /// The file that transformers would load the weights from, or the index of its shards.
  std::optional<std::string> weight_file() const;
  /// Maps safetensors or PyTorch weights, sharded or not. Each call reads the files again.
  Weights weights() const;
  Weights weights(const std::string& file) const;

  /// The same files, with `config` in place of config.json.
  Checkpoint with_config(Config config) const;

  /// The checkpoint in one of this one's folders, such as a sentence-transformers module. "" is this one.
  Checkpoint subfolder(const std::string& folder) const;

 private:
  std::string place_of(const std::string& file) const {
    return name_ + (name_.ends_with('/') ? "" : "/") + prefix_ + file;
  }
  std::string name_;
  std::string cache_dir_;
  std::string prefix_;
  std::optional<Config> config_;
  std::shared_ptr<CheckpointFiles> hub_;  // null for a folder
};

}  // namespace textlite
