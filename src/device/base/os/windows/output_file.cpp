// A draft is marked for deletion from the start, so that it vanishes even if the process is killed.
#include "device/base/output_file.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "device/base/error.h"
#include "device/base/os/windows/win32.h"

namespace textlite {
namespace {

bool mark_for_deletion(HANDLE file, bool is_marked) {
  FILE_DISPOSITION_INFO disposition{static_cast<BOOLEAN>(is_marked)};
  return SetFileInformationByHandle(file, FileDispositionInfo, &disposition, sizeof disposition);
}

/// A server may refuse writes to a file that is marked for deletion.
bool is_remote(HANDLE file) {
  FILE_REMOTE_PROTOCOL_INFO protocol{};
  return GetFileInformationByHandleEx(file, FileRemoteProtocolInfo, &protocol, sizeof protocol);
}

/// Where a link leads; any other path as it is.
std::string followed(const std::string& path, HANDLE file, DWORD attributes) {
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0) return path;
  std::wstring target(GetFinalPathNameByHandleW(file, nullptr, 0, 0), L'\0');
  target.resize(GetFinalPathNameByHandleW(file, target.data(), static_cast<DWORD>(target.size()), 0));
  return target.empty() ? path : win32::to_utf8(target);
}

/// Empty where the file system keeps none.
std::vector<uint8_t> permissions_of(const std::wstring& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<uint8_t> permissions(size);
  if (!GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, permissions.data(), size, &size)) return {};
  return permissions;
}

bool rename_over(HANDLE file, const std::wstring& path) {
  const size_t name_bytes = path.size() * sizeof(wchar_t);
  std::vector<uint8_t> buffer(sizeof(FILE_RENAME_INFO) + name_bytes);
  auto* request = reinterpret_cast<FILE_RENAME_INFO*>(buffer.data());
  request->ReplaceIfExists = TRUE;
  request->FileNameLength = static_cast<DWORD>(name_bytes);
  std::memcpy(buffer.data() + offsetof(FILE_RENAME_INFO, FileName), path.data(), name_bytes);
  return SetFileInformationByHandle(file, FileRenameInfo, request, static_cast<DWORD>(buffer.size()));
}

[[noreturn]] void fail_to_replace(const std::string& path) {
  const DWORD cause = GetLastError();
  if (cause != ERROR_SHARING_VIOLATION && cause != ERROR_ACCESS_DENIED)
    fail_to_write(path, win32::last_error());
  fail(ErrorCode::Io,
       "cannot replace {}: another program has it open, or it is read-only; close that program, or name "
       "another output",
       path);
}

}  // namespace

OutputFile::OutputFile(std::string path, const std::string& draft_folder) : path_(std::move(path)) {
  const std::wstring native = win32::native_path(path_);
  const DWORD attributes = GetFileAttributesW(native.c_str());
  const bool replaces = attributes != INVALID_FILE_ATTRIBUTES;
  if (win32::is_device(native) || (replaces && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0)) {
    fail(ErrorCode::BadInput, "cannot write {}: it is {}; give the name of a file", path_,
         win32::is_device(native) ? "not a regular file" : "a folder");
  }
  // Found only at the end, a bad name would waste the work. A colon would name a hidden stream.
  if (native.find_first_of(L"<>:\"|?*", std::size(LR"(\\?\C:)") - 1) != std::wstring::npos) {
    fail(ErrorCode::BadInput,
         "cannot write {}: Windows allows none of < > : \" | ? * in a name; choose another", path_);
  }
  // A file that is replaced keeps its permissions, and a link to it stays a link.
  std::vector<uint8_t> permissions;
  if (replaces) {
    path_ = followed(path_, win32::open_existing(native, 0).get(), attributes);
    permissions = permissions_of(win32::native_path(path_));
  }
  SECURITY_ATTRIBUTES security{sizeof security, permissions.empty() ? nullptr : permissions.data(), FALSE};

  const std::string own_folder = path_.substr(0, path_.find_last_of("/\\:") + 1);
  std::random_device random;
  draft_path_ = fmt::format("{}.textlite-{:08x}{:08x}.draft",
                            draft_folder.empty() ? own_folder : draft_folder + '/', random(), random());
  HANDLE draft = CreateFileW(win32::native_path(draft_path_).c_str(), GENERIC_READ | GENERIC_WRITE | DELETE,
                             win32::kShareAll, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (draft == INVALID_HANDLE_VALUE) fail_to_write(path_, win32::last_error());
  descriptor_ = static_cast<int>(reinterpret_cast<intptr_t>(draft));
  draft_is_named_ = is_remote(draft) || !mark_for_deletion(draft, true);
}

OutputFile::~OutputFile() {
  if (draft_is_named_) mark_for_deletion(win32::handle_of(descriptor_), true);
  CloseHandle(win32::handle_of(descriptor_));
}

void OutputFile::write(std::span<const uint8_t> bytes) {
  is_synced_ = false;
  if (!win32::append(win32::handle_of(descriptor_), bytes)) fail_to_write(path_, win32::last_error());
  size_ += bytes.size();
}

Bytes OutputFile::read_back() const { return win32::map_handle(win32::handle_of(descriptor_), path_); }

void OutputFile::sync() {
  if (!is_synced_ && !FlushFileBuffers(win32::handle_of(descriptor_)))
    fail_to_write(path_, win32::last_error());
  is_synced_ = true;
}

/// Of several files, none must be replaced if one of them cannot be.
void OutputFile::stage() {
  sync();
  const std::wstring native = win32::native_path(path_);
  const auto is_free = [&] {
    const DWORD attributes = GetFileAttributesW(native.c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) return true;
    SetLastError(ERROR_ACCESS_DENIED);
    return (attributes & FILE_ATTRIBUTE_READONLY) == 0 && win32::open_existing(native, DELETE, 0) != nullptr;
  };
  if (!win32::retry_while_in_use(is_free)) fail_to_replace(path_);
}

void OutputFile::commit() {
  stage();
  HANDLE draft = win32::handle_of(descriptor_);
  if (!draft_is_named_ && !mark_for_deletion(draft, false)) fail_to_write(path_, win32::last_error());
  draft_is_named_ = true;
  const std::wstring native = win32::native_path(path_);
  if (!win32::retry_while_in_use([&] { return rename_over(draft, native); })) fail_to_replace(path_);
  draft_is_named_ = false;
  // While this handle may write, programs that share only reading cannot open the file.
  CloseHandle(draft);
  descriptor_ = 0;
}

}  // namespace textlite
