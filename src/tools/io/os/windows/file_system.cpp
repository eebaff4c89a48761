#include "tools/io/file_system.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/base/os/windows/win32.h"

namespace textlite::io {
namespace {

using win32::native_path;

std::error_code error_unless(bool succeeded) { return succeeded ? std::error_code() : win32::last_error(); }

win32::Handle open_input(const std::string& path, DWORD access) {
  if (path != "-") return win32::open_existing(native_path(path), access);
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE), GetCurrentProcess(), &copy, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  return win32::own(copy);
}

class HandleInput final : public InputFile {
 public:
  HandleInput(win32::Handle file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}

  size_t read(std::span<char> buffer) override {
    DWORD count = 0;
    while (ReadFile(file_.get(), buffer.data(), static_cast<DWORD>(buffer.size()), &count, nullptr)) {
      // A pipe passes on a write of no bytes, which is not its end.
      if (count > 0 || !PeekNamedPipe(file_.get(), nullptr, 0, nullptr, nullptr, nullptr)) return count;
    }
    if (const std::error_code error = win32::last_error(); error != std::errc::broken_pipe) {
      fail(ErrorCode::Io, "cannot read {}: {}", name_, error.message());
    }
    return 0;
  }

  bool is_ready() const override {
    if (GetFileType(file_.get()) == FILE_TYPE_DISK) return true;
    DWORD waiting = 0;
    return PeekNamedPipe(file_.get(), nullptr, 0, nullptr, &waiting, nullptr)
               ? waiting > 0
               : win32::last_error() == std::errc::broken_pipe;
  }

  uint64_t size() const override {
    LARGE_INTEGER size{};
    return GetFileType(file_.get()) == FILE_TYPE_DISK && GetFileSizeEx(file_.get(), &size) ? size.QuadPart
                                                                                           : 0;
  }

 private:
  win32::Handle file_;
  std::string name_;
};

/// What is typed, as UTF-8 whatever the console's code page. Ctrl-Z at the start of a line ends it.
class ConsoleInput final : public InputFile {
 public:
  explicit ConsoleInput(win32::Handle console) : console_(std::move(console)) {}

  size_t read(std::span<char> buffer) override {
    if (typed_.empty()) typed_ = win32::to_utf8(read_line());
    const size_t count = typed_.copy(buffer.data(), buffer.size());
    typed_.erase(0, count);
    return count;
  }

  bool is_ready() const override { return !typed_.empty(); }
  uint64_t size() const override { return 0; }

 private:
  std::wstring read_line() {
    constexpr wchar_t kControlZ = 0x1A;
    std::wstring line;
    while (!has_ended_ && !line.ends_with(L'\n')) {
      std::array<wchar_t, 8192> piece;
      DWORD count = 0;
      SetLastError(ERROR_SUCCESS);
      const bool succeeded = ReadConsoleW(console_.get(), piece.data(), piece.size(), &count, nullptr);
      // Ctrl-C stops the read a moment before it stops the process, and must not pass for the end.
      if (GetLastError() == ERROR_OPERATION_ABORTED) continue;
      line.append(piece.data(), count);
      has_ended_ = !succeeded || count == 0 || line.starts_with(kControlZ);
    }
    return line.starts_with(kControlZ) ? L"" : line;
  }

  win32::Handle console_;
  std::string typed_;
  bool has_ended_ = false;
};

}  // namespace

PathKind kind_of(const std::string& path) {
  const std::wstring native = native_path(path);
  if (win32::is_device(native)) return PathKind::Other;  // to open a pipe would use it up
  const DWORD attributes = GetFileAttributesW(native.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return PathKind::Absent;
  const bool dangles = (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && !win32::open_existing(native, 0);
  if (dangles) return PathKind::Absent;
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? PathKind::Folder : PathKind::File;
}

std::vector<std::string> names_in(const std::string& folder, std::error_code& error) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileW(native_path(folder + "/*").c_str(), &entry);
  error = error_unless(search != INVALID_HANDLE_VALUE);
  if (error) return names;
  do {
    std::string name = win32::to_utf8(entry.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry));
  error = error_unless(GetLastError() == ERROR_NO_MORE_FILES);
  FindClose(search);
  std::ranges::sort(names);
  return names;
}

bool is_same_file(const std::string& path, const std::string& input) {
  if (!is_file(path) || (input != "-" && !is_file(input))) return false;
  const win32::Handle files[] = {win32::open_existing(native_path(path), 0), open_input(input, 0)};
  BY_HANDLE_FILE_INFORMATION first{};
  BY_HANDLE_FILE_INFORMATION second{};
  return GetFileType(files[1].get()) == FILE_TYPE_DISK &&
         GetFileInformationByHandle(files[0].get(), &first) &&
         GetFileInformationByHandle(files[1].get(), &second) &&
         first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
         first.nFileIndexHigh == second.nFileIndexHigh && first.nFileIndexLow == second.nFileIndexLow;
}

std::error_code make_folder(const std::string& path) {
  return error_unless(CreateDirectoryW(native_path(path).c_str(), nullptr));
}

void remove_path(const std::string& path) {
  const std::wstring native = native_path(path);
  if (!DeleteFileW(native.c_str())) RemoveDirectoryW(native.c_str());
}

std::error_code move_file(const std::string& from, const std::string& to) {
  const std::wstring names[] = {native_path(from), native_path(to)};
  return error_unless(win32::retry_while_in_use(
      [&] { return MoveFileExW(names[0].c_str(), names[1].c_str(), MOVEFILE_REPLACE_EXISTING) != 0; }));
}

bool make_link(const std::string& target, const std::string& link) {
  const std::wstring from = native_path(link);
  const std::wstring to = native_path(target);
  const size_t shared = from.rfind(L'\\', std::ranges::mismatch(from, to).in1 - from.begin() - 1) + 1;
  std::wstring relative;
  for (const wchar_t c : from.substr(shared)) relative += c == L'\\' ? L"..\\" : L"";
  relative += to.substr(shared);
  // It takes Developer Mode or an administrator. Wine reports success and makes nothing.
  CreateSymbolicLinkW(from.c_str(), relative.c_str(), SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE);
  return kind_of(link) != PathKind::Absent;
}

std::string environment_variable(const std::string& name) {
  const std::wstring wide_name = win32::to_utf16(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return win32::to_utf8(value);
}

std::unique_ptr<InputFile> InputFile::open(const std::string& path, const std::string& name) {
  if (path != "-" && is_folder(path)) fail(ErrorCode::Io, "cannot read {}: Is a directory", name);
  win32::Handle file = open_input(path, GENERIC_READ);
  if (!file) fail(ErrorCode::Io, "cannot open {}: {}; check the path", name, win32::last_error().message());
  if (DWORD mode = 0; GetConsoleMode(file.get(), &mode))
    return std::make_unique<ConsoleInput>(std::move(file));
  return std::make_unique<HandleInput>(std::move(file), name);
}

}  // namespace textlite::io
