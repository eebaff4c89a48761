#pragma once

#include <string>
#include <string_view>

/// Puts UTF-8 paths together and takes them apart, without asking the system.
namespace textlite::io {

/// `name` as it is, if that is absolute or `folder` is empty.
std::string joined_path(const std::string& folder, const std::string& name);

/// With its last separator. Empty for a root, or for a name alone.
std::string folder_of(std::string_view path);

/// What follows the last separator.
std::string file_name_of(std::string_view path);

}  // namespace textlite::io
