#include "jobs/output_folder.h"

#include <filesystem>

#include "base/error.h"

namespace textlite::jobs {

void OutputFolder::check_path(const std::string& path) {
  std::error_code absent;
  if (path.empty() ||
      (std::filesystem::exists(path, absent) && !std::filesystem::is_directory(path, absent))) {
    fail(ErrorCode::BadInput,
         "cannot write into \"{}\": it is not a folder; give a folder, or a name that ends in .tflite", path);
  }
}

OutputFolder::OutputFolder(std::string path) : path_(std::move(path)) {
  std::filesystem::path reached;
  for (const std::filesystem::path& part : std::filesystem::path(path_)) {
    reached /= part;
    std::error_code error;
    if (std::filesystem::create_directory(reached, error)) new_paths_.push_back(reached);
    if (error) {
      fail(ErrorCode::Io, "cannot make the folder {}: {}; choose a place that you may write to",
           reached.string(), error.message());
    }
  }
}

OutputFolder::~OutputFolder() {
  files_.clear();
  for (auto path = new_paths_.rbegin(); path != new_paths_.rend(); ++path) std::remove(path->c_str());
}

std::string OutputFolder::path_of(const std::string& name) const {
  return std::filesystem::path(path_) / name;
}

OutputFile& OutputFolder::add(const std::string& name) {
  const std::string path = path_of(name);
  files_.push_back(std::make_unique<OutputFile>(path));
  if (std::error_code absent; !std::filesystem::exists(path, absent)) new_paths_.push_back(path);
  return *files_.back();
}

void OutputFolder::commit() {
  for (const auto& file : files_) file->commit();
  new_paths_.clear();
}

}  // namespace textlite::jobs
