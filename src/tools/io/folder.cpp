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

std::vector<fs::path> list_files(const fs::path& folder) {
  constexpr int kMaxDepth = 16;  // links can form a loop
  std::vector<fs::path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
  for (std::error_code broken_link; !error && entry != fs::end(entry); entry.increment(error)) {
    if (entry.depth() > kMaxDepth)
      fail(ErrorCode::TooLarge, "{}: folders are nested too deeply", folder.string());
    if (is_system_file(entry->path())) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(broken_link)) {
      files.push_back(entry->path());
    }
  }
  if (error) fail(ErrorCode::Io, "cannot list all of {}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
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

}  // namespace

std::string extension_of(const std::string& path) {
  const std::string extension = utf8::fold_case(fs::path(path).extension().string());
  return extension == ".gz" ? utf8::fold_case(fs::path(path).stem().extension().string()) : extension;
}

std::string locate_image(const std::string& name, const Request& request) {
  const fs::path beside = fs::path(request.path).parent_path() / name;
  std::error_code absent;
  return !name.empty() && fs::exists(beside, absent) ? beside.string() : name;
}

Source open_folder(const Request& request) {
  if (const std::string& id = request.options.id_column; !id.empty() && id != "path") {
    fail(ErrorCode::BadInput, "{} is a folder, whose only --id-column is 'path'", request.path);
  }
  std::vector<fs::path> files = list_files(request.path);
  const fs::path root =
      request.needs.labels == Need::No ? fs::path(request.path) : labelled_part(files, request);
  if (root != request.path) {
    request.reporter.note(fmt::format("Reading only {}; name another part to read that.", root.string()));
    files = list_files(root);
  }
  return [&request, root, files = std::move(files), next = size_t{0}](Row& row) mutable {
    if (next == files.size()) return false;
    const fs::path& file = files[next++];
    row.place = file.string();
    if (!request.options.id_column.empty()) row.id = row.place;
    if (const fs::path inside = file.lexically_relative(root); inside.has_parent_path()) {
      if (utf8::find_invalid(inside.begin()->string()) != std::string_view::npos) {
        fail(ErrorCode::BadInput, "{}: the folder's name is not UTF-8; rename it", row.place);
      }
      row.labels.push_back(clean_label(inside.begin()->string()));
    }
    if (request.needs.input == Input::Image) {
      if (is_one_of(extension_of(row.place), {".jpg", ".jpeg", ".png"})) row.image_path = row.place;
    } else if (!row.labels.empty() || !request.needs_labels()) {
      row.text = trim(Lines(row.place, request.options.encoding).rest());
    }
    return true;
  };
}

}  // namespace textlite::io
