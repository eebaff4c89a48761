#include "tools/io/output_folder.h"

#include <filesystem>

#include "device/base/error.h"
#include "device/base/mapped_file.h"

namespace textlite::io {

void OutputFolder::check_path(const std::string& path) {
  std::error_code absent;
  if (path.empty() || (path_exists(path) && !std::filesystem::is_directory(path, absent))) {
    fail(ErrorCode::BadInput,
         "cannot write into \"{}\": it is not a folder; give a folder, or a name that ends in .tflite", path);
  }
}

OutputFolder::OutputFolder(std::string path) : path_(std::move(path)) {
  for (std::filesystem::path nearest = path_; !nearest.empty() && !path_exists(nearest);) {
    nearest = nearest.has_relative_path() ? nearest.parent_path() : "";
    draft_folder_ = nearest.empty() ? "." : nearest;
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
  return *files_.emplace_back(std::make_unique<OutputFile>(path_of(name), draft_folder_));
}

void OutputFolder::make_folders() {
  std::filesystem::path reached;
  for (const std::filesystem::path& part : std::filesystem::path(path_)) {
    reached /= part;
    std::error_code error;
    if (std::filesystem::is_directory(reached, error)) continue;
    if (std::filesystem::create_directory(reached, error)) new_paths_.push_back(reached);
    if (error) fail_to_write(reached, error.value());
  }
}

void OutputFolder::commit() {
  for (const auto& file : files_) file->sync();
  make_folders();
  for (const auto& file : files_) file->stage();
  for (auto file = files_.rbegin(); file != files_.rend(); ++file) {
    const bool is_new = !path_exists((*file)->path());
    (*file)->commit();
    if (is_new) new_paths_.push_back((*file)->path());
  }
  new_paths_.clear();
}

}  // namespace textlite::io
