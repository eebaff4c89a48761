#include "tools/io/paths.h"

namespace textlite::io {
namespace {

#ifdef _WIN32
constexpr std::string_view kPathSeparators = "/\\:";  // as in C:name
#else
constexpr std::string_view kPathSeparators = "/";
#endif

bool ends_a_folder(char c) { return kPathSeparators.find(c) != std::string_view::npos; }

}  // namespace

std::string joined_path(const std::string& folder, const std::string& name) {
  const bool has_drive = name.size() > 1 && name[1] == ':' && ends_a_folder(':');
  if (folder.empty() || has_drive || ends_a_folder(name[0])) return name;
  return ends_a_folder(folder.back()) ? folder + name : folder + '/' + name;
}

std::string folder_of(std::string_view path) {
  path = path.substr(0, path.find_last_not_of(kPathSeparators) + 1);
  return std::string(path.substr(0, path.find_last_of(kPathSeparators) + 1));
}

std::string file_name_of(std::string_view path) {
  return std::string(path.substr(path.find_last_of(kPathSeparators) + 1));
}

}  // namespace textlite::io
