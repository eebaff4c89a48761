#pragma once

#include <windows.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "device/base/bytes.h"
#include "device/base/function_ref.h"

/// What the code for Windows shares. Only wide functions are called, so no code page matters.
namespace textlite::win32 {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// The absolute form with the prefix \\?\, which lifts the limit of 260 characters whatever the registry
/// says.
std::wstring native_path(const std::string& path);
/// Of a `native_path`: a pipe, or a name such as NUL or CON.
inline bool is_device(const std::wstring& path) { return path.starts_with(LR"(\\.\)"); }

/// `GetLastError`, as an errno where one means the same.
std::error_code last_error();

struct CloseFile {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseFile>;

/// Null for either of the ways in which Windows spells a failure.
inline Handle own(HANDLE handle) { return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle); }
/// Windows promises that a handle fits in 32 bits.
inline HANDLE handle_of(int descriptor) {
  return reinterpret_cast<HANDLE>(intptr_t{descriptor});  // NOLINT(performance-no-int-to-ptr)
}

inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// A file or a folder, through any links. Null on failure.
Handle open_existing(const std::wstring& path, DWORD access, DWORD sharing = kShareAll);

/// Writes at the end of the file. False on failure.
bool append(HANDLE file, std::span<const uint8_t> bytes);

/// Virus scanners and indexers open each new file for a moment, so this tries for a second while the file
/// is in use. False on failure.
bool retry_while_in_use(FunctionRef<bool()> action);

/// All of an open file, following every change to it.
Bytes map_handle(HANDLE file, std::string_view name);

}  // namespace textlite::win32
