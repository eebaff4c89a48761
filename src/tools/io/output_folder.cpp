#include "tools/io/output_folder.h"

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "tools/io/file_system.h"
#include "tools/io/paths.h"

namespace textlite::io {

void OutputFolder::check_path(const std::string& path) {
  if (path.empty() || (path_exists(path) && !is_folder(path))) {
    fail(ErrorCode::BadInput,
         "cannot write into \"{}\": it is not a folder; give a folder, or a name that ends in .tflite", path);
  }
}

OutputFolder::OutputFolder(std::string path) : path_(std::move(path)) {
  for (std::string nearest = path_; !nearest.empty() && !path_exists(nearest);) {
    nearest = folder_of(nearest);
    draft_folder_ = nearest.empty() ? "." : nearest;
  }
}

OutputFolder::~OutputFolder() {
  files_.clear();
  for (auto path = new_paths_.rbegin(); path != new_paths_.rend(); ++path) remove_path(*path);
}

std::string OutputFolder::path_of(const std::string& name) const { return joined_path(path_, name); }

OutputFile& OutputFolder::add(const std::string& name) {
  return *files_.emplace_back(std::make_unique<OutputFile>(path_of(name), draft_folder_));
}

void OutputFolder::commit() {
  for (const auto& file : files_) file->sync();
  if (const std::error_code error = make_folders(path_, &new_paths_)) fail_to_write(path_, error);
  for (const auto& file : files_) file->stage();
  for (auto file = files_.rbegin(); file != files_.rend(); ++file) {
    const bool is_new = !path_exists((*file)->path());
    (*file)->commit();
    if (is_new) new_paths_.push_back((*file)->path());
  }
  new_paths_.clear();
}

}  // namespace textlite::io
