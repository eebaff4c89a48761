// Folders of texts or images, with a subfolder for each label.

#include <algorithm>
#include <filesystem>
#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/labels.h"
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

/// The folder that holds the label folders. Where a data set is split, as in train/LABEL and test/LABEL,
/// training reads only the one part and scoring only the other.
fs::path labelled_part(const std::vector<fs::path>& files, const Request& request) {
  // In the order that scoring prefers them.
  constexpr std::string_view kParts[] = {"test", "testing", "eval",     "validation", "valid",
                                         "val",  "dev",     "training", "train"};
  std::map<ptrdiff_t, fs::path> parts;
  for (const fs::path& file : files) {
    const fs::path inside = file.lexically_relative(request.path);
    if (!inside.has_parent_path()) continue;
    const auto* part = std::ranges::find(kParts, utf8::fold_case(inside.begin()->string()));
    if (part == std::end(kParts)) return request.path;
    if (inside.parent_path().has_parent_path()) parts[part - kParts] = request.path / *inside.begin();
  }
  if (parts.empty()) return request.path;
  return request.needs.defines_labels ? parts.rbegin()->second : parts.begin()->second;
}

class FolderSource : public Source {
 public:
  explicit FolderSource(const Request& request) : request_(request), root_(request.path) {
    if (const std::string& id = request.options.id_column; !id.empty() && id != "path") {
      fail(ErrorCode::BadInput, "{} is a folder, whose only --id-column is 'path'", request.path);
    }
    list_files(root_, 0, files_);
    if (request.needs.labels != Need::No) root_ = labelled_part(files_, request);
    if (root_ != request.path) {
      request.reporter.note(fmt::format("Reading only {}; name another part to read that.", root_.string()));
      files_.clear();
      list_files(root_, 0, files_);
    }
    std::ranges::sort(files_);
  }

  bool next(Row& row) override {
    if (next_file_ == files_.size()) return false;
    const fs::path& file = files_[next_file_++];
    row.place = file.string();
    if (!request_.options.id_column.empty()) row.id = row.place;
    if (const fs::path inside = file.lexically_relative(root_); inside.has_parent_path()) {
      if (utf8::find_invalid(inside.begin()->string()) != std::string_view::npos) {
        fail(ErrorCode::BadInput, "{}: the folder's name is not UTF-8; rename it", row.place);
      }
      row.labels.push_back(clean_label(inside.begin()->string()));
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
  fs::path root_;
  std::vector<fs::path> files_;
  size_t next_file_ = 0;
};

}  // namespace

std::string extension_of(const std::string& path) {
  const std::string extension = utf8::fold_case(fs::path(path).extension().string());
  return extension == ".gz" ? utf8::fold_case(fs::path(path).stem().extension().string()) : extension;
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
