#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/output_file.h"

namespace textlite::jobs {

/// Several files that appear together or not at all. Other files in a folder that exists are left alone.
class OutputFolder {
 public:
  /// Makes the folder and its parents, and removes those again unless `commit` succeeds.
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
  std::vector<std::unique_ptr<OutputFile>> files_;
  /// The files and folders that were not there before, outermost first.
  std::vector<std::string> new_paths_;
};

}  // namespace textlite::jobs
