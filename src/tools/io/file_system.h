#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "device/base/bytes.h"

/// What the tools ask of the system, by UTF-8 paths of any length. On Windows, std::filesystem and the C
/// library follow the code page and stop at 260 characters, so only os/ may use them.
namespace textlite::io {

enum class PathKind { Absent, File, Folder, Other };

/// Through any links.
PathKind kind_of(const std::string& path);
inline bool is_file(const std::string& path) { return kind_of(path) == PathKind::File; }
inline bool is_folder(const std::string& path) { return kind_of(path) == PathKind::Folder; }

/// In the order of their bytes.
std::vector<std::string> names_in(const std::string& folder, std::error_code& error);

/// An `input` of "-" is standard input.
bool is_same_file(const std::string& path, const std::string& input);

std::error_code make_folder(const std::string& path);
/// With any parents that are missing. Each that is new joins `made`, outermost first.
std::error_code make_folders(const std::string& path, std::vector<std::string>* made = nullptr);
/// A file, a link or an empty folder, if it can be removed.
void remove_path(const std::string& path);
std::error_code move_file(const std::string& from, const std::string& to);
/// A symbolic link that holds the relative path. False where the user or the file system may not make one.
bool make_link(const std::string& target, const std::string& link);

/// The model at `input`, held so that `output` can be replaced even if it is the same file.
Bytes read_model_to_rewrite(const std::string& input, const std::string& output);

/// Empty if it is not set.
std::string environment_variable(const std::string& name);

/// A file, a pipe or a terminal, read from its start. Its errors say `name`.
class InputFile {
 public:
  virtual ~InputFile() = default;
  /// "-" is standard input.
  static std::unique_ptr<InputFile> open(const std::string& path, const std::string& name);

  /// Waits only for the first byte. 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;
  /// True if `read` returns at once.
  virtual bool is_ready() const = 0;
  /// 0 where it has none.
  virtual uint64_t size() const = 0;
};

}  // namespace textlite::io
