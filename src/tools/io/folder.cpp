// Folders of texts or images, with a subfolder for each label.

#include <algorithm>
#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/file_system.h"
#include "tools/io/labels.h"
#include "tools/io/paths.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

bool is_system_file(const std::string& given) {
  const std::string name = utf8::fold_case(given);
  return name.starts_with('.') || name == "thumbs.db" || name == "desktop.ini" || name == "__macosx";
}

void add_files(const std::string& top, Route& route, std::vector<Route>& files) {
  constexpr size_t kMaxDepth = 16;  // links can form a loop
  const std::string folder = path_along(top, route);
  std::error_code error;
  const std::vector<std::string> names = names_in(folder, error);
  if (error) fail(ErrorCode::Io, "cannot list all of {}: {}", top, error.message());
  for (const std::string& name : names) {
    if (route.size() > kMaxDepth) fail(ErrorCode::TooLarge, "{}: folders are nested too deeply", top);
    if (is_system_file(name)) continue;
    route.push_back(name);
    is_folder(joined_path(folder, name)) ? add_files(top, route, files) : files.push_back(route);
    route.pop_back();
  }
}

/// The folder that holds the label folders. Where a data set is split, as in train/LABEL and test/LABEL,
/// training reads only the one part and scoring only the other.
std::string labelled_part(const std::vector<Route>& files, const Request& request) {
  // In the order that scoring prefers them.
  constexpr std::string_view kParts[] = {"test", "testing", "eval",     "validation", "valid",
                                         "val",  "dev",     "training", "train"};
  std::map<ptrdiff_t, std::string> parts;
  for (const Route& file : files) {
    if (file.size() == 1) continue;
    const auto* part = std::ranges::find(kParts, utf8::fold_case(file[0]));
    if (part == std::end(kParts)) return request.path;
    if (file.size() > 2) parts[part - kParts] = joined_path(request.path, file[0]);
  }
  if (parts.empty()) return request.path;
  return request.needs.defines_labels ? parts.rbegin()->second : parts.begin()->second;
}

}  // namespace

std::string path_along(std::string folder, const Route& route) {
  for (const std::string& name : route) folder = joined_path(folder, name);
  return folder;
}

std::vector<Route> list_files(const std::string& folder) {
  Route route;
  std::vector<Route> files;
  add_files(folder, route, files);
  return files;
}

std::string extension_of(const std::string& path) {
  std::string name = utf8::fold_case(file_name_of(path));
  if (name.ends_with(".gz")) name.resize(name.rfind('.'));
  const size_t dot = name.rfind('.');
  return dot == 0 || dot == std::string::npos ? "" : name.substr(dot);
}

std::string locate_image(const std::string& name, const Request& request) {
  const std::string beside = joined_path(folder_of(request.path), name);
  return !name.empty() && kind_of(beside) != PathKind::Absent ? beside : name;
}

Source open_folder(const Request& request) {
  if (const std::string& id = request.options.id_column; !id.empty() && id != "path") {
    fail(ErrorCode::BadInput, "{} is a folder, whose only --id-column is 'path'", request.path);
  }
  std::vector<Route> files = list_files(request.path);
  const std::string root = request.needs.labels == Need::No ? request.path : labelled_part(files, request);
  if (root != request.path) {
    request.reporter.note(fmt::format("Reading only {}; name another part to read that.", root));
    files = list_files(root);
  }
  return [&request, root, files = std::move(files), next = size_t{0}](Row& row) mutable {
    if (next == files.size()) return false;
    const Route& file = files[next++];
    row.place = path_along(root, file);
    if (!request.options.id_column.empty()) row.id = row.place;
    if (file.size() > 1) {
      if (utf8::find_invalid(file[0]) != std::string_view::npos) {
        fail(ErrorCode::BadInput, "{}: the folder's name is not UTF-8; rename it", row.place);
      }
      row.labels.push_back(clean_label(file[0]));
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
