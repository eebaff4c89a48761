#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/base/output_file.h"

namespace textlite::io {

/// Several files, of which none appears until all are safely on the disk. The first one that was added then
/// appears last. Other files in a folder that exists are left alone.
class OutputFolder {
 public:
  /// The folder and its parents are made only by `commit`.
  explicit OutputFolder(std::string path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  /// Throws if something other than a folder stands at the path.
  static void check_path(const std::string& path);

  std::string path_of(const std::string& name) const;
  OutputFile& add(const std::string& name);
  void commit();

 private:
  std::string path_;
  /// The nearest folder above it, if it is not there yet.
  std::string draft_folder_;
  std::vector<std::unique_ptr<OutputFile>> files_;
  /// What `commit` has made so far, outermost first. It is removed again unless all the rest follows.
  std::vector<std::string> new_paths_;
};

}  // namespace textlite::io
