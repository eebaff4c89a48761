// Folders of texts or images, with a subfolder for each label.

#include <algorithm>
#include <filesystem>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

namespace fs = std::filesystem;

bool is_system_file(const fs::path& path) {
  const std::string name = utf8::fold_case(path.filename().string());
  return name.starts_with('.') || name == "thumbs.db" || name == "desktop.ini" || name == "__macosx";
}

void list_files(const fs::path& folder, int depth, std::vector<fs::path>& files) {
  constexpr int kMaxDepth = 16;  // links can form a loop
  if (depth > kMaxDepth) fail(ErrorCode::TooLarge, "{}: folders are nested too deeply", folder.string());
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    if (is_system_file(entry->path())) continue;
    std::error_code broken_link;
    if (entry->is_directory(broken_link)) {
      list_files(entry->path(), depth + 1, files);
    } else {
      files.push_back(entry->path());
    }
  }
  if (error) fail(ErrorCode::Io, "cannot list {}: {}", folder.string(), error.message());
}

class FolderSource : public Source {
 public:
  explicit FolderSource(const Request& request) : request_(request) {
    list_files(request.path, 0, files_);
    std::ranges::sort(files_);
  }

  bool next(Row& row) override {
    if (next_file_ == files_.size()) return false;
    const fs::path& file = files_[next_file_++];
    row.place = file.string();
    const fs::path inside = file.lexically_relative(request_.path);
    if (inside.has_parent_path()) row.labels.push_back(inside.begin()->string());
    if (!row.labels.empty() && utf8::find_invalid(row.labels[0]) != std::string_view::npos) {
      fail(ErrorCode::BadInput, "{}: the folder's name is not UTF-8; rename it", row.place);
    }
    if (request_.needs.input == Input::Image) {
      if (is_image_name(row.place)) row.image_path = row.place;
    } else if (!row.labels.empty() || !request_.needs_labels()) {
      row.text = trim(Lines(row.place, request_.options.encoding).rest());
    }
    return true;
  }

 private:
  const Request& request_;
  std::vector<fs::path> files_;
  size_t next_file_ = 0;
};

}  // namespace

std::string extension_of(const std::string& path) {
  return utf8::fold_case(fs::path(path).extension().string());
}

bool is_image_name(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

std::string locate_image(const std::string& name, const Request& request) {
  const fs::path beside = fs::path(request.path).parent_path() / name;
  std::error_code absent;
  return !name.empty() && fs::exists(beside, absent) ? beside.string() : name;
}

std::unique_ptr<Source> open_folder(const Request& request) {
  return std::make_unique<FolderSource>(request);
}

}  // namespace textlite::io
