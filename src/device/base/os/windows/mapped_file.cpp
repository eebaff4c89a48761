// Windows guards a mapping itself: while a file is open without FILE_SHARE_WRITE, nobody can write to it.
#include "device/base/mapped_file.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/os.h"
#include "device/base/os/windows/win32.h"
#include "device/base/sizes.h"

namespace textlite {
namespace {

/// Up to here a copy takes about a millisecond, and leaves the file free.
constexpr size_t kAlwaysCopiedBytes = size_t{2} << 20;
constexpr DWORD kKeepWritersOut = FILE_SHARE_READ | FILE_SHARE_DELETE;

enum class MayMap { No, Yes };

struct FileStatus {
  bool is_folder = false;
  bool is_regular = false;
  uint64_t size = 0;
  uint64_t written = 0;

  explicit FileStatus(HANDLE file) {
    BY_HANDLE_FILE_INFORMATION status{};
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &status)) return;
    is_folder = (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    is_regular = !is_folder;
    size = uint64_t{status.nFileSizeHigh} << 32 | status.nFileSizeLow;
    written = uint64_t{status.ftLastWriteTime.dwHighDateTime} << 32 | status.ftLastWriteTime.dwLowDateTime;
  }
  bool operator==(const FileStatus&) const = default;
};

/// Empty where it cannot be mapped. The bytes keep the file open.
Bytes map_view([[maybe_unused]] const std::shared_ptr<void>& file, [[maybe_unused]] uint64_t offset,
               [[maybe_unused]] size_t length) {
#ifdef TEXTLITE_NO_MMAP
  return {};
#else
  constexpr uint64_t kGranularity = 65536;
  const win32::Handle section(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const size_t lead = offset % kGranularity;
  void* view = MapViewOfFile(section.get(), FILE_MAP_READ, static_cast<DWORD>(offset >> 32),
                             static_cast<DWORD>(offset - lead), lead + length);
  if (view == nullptr) return {};
  std::shared_ptr<void> owner(view, [file](void* start) { UnmapViewOfFile(start); });
  return {{static_cast<const uint8_t*>(view) + lead, length}, std::move(owner), /*file_backed=*/true};
#endif
}

[[noreturn]] void fail_as_changed(std::string_view name) {
  fail(ErrorCode::Io, "{} changed while it was being read; try again when it is whole", name);
}

Bytes copy_range(HANDLE file, uint64_t offset, size_t length, std::string_view name) {
  const std::shared_ptr<uint8_t> copy = allocate_large_pages(length);
  if (!copy) fail(ErrorCode::TooLarge, "there is no memory for the {} MB of {}", length >> 20, name);
  DWORD count = 0;
  for (size_t done = 0; done < length; done += count) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset + done);
    place.OffsetHigh = static_cast<DWORD>((offset + done) >> 32);
    const auto wanted = static_cast<DWORD>(std::min(length - done, size_t{16} << 20));
    if (!ReadFile(file, copy.get() + done, wanted, &count, &place) && GetLastError() != ERROR_HANDLE_EOF) {
      fail(ErrorCode::Io, "cannot read {}: {}", name, win32::last_error().message());
    }
    if (count == 0) fail_as_changed(name);
  }
  return {{copy.get(), length}, copy};
}

Bytes hold_range(const std::shared_ptr<void>& file, const FileStatus& status, uint64_t offset,
                 uint64_t length, std::string_view name, MayMap may_map) {
  if (length == 0) return {};
  const size_t size = in_context(name, [&] { return checked_size(length); });
  Bytes bytes = may_map == MayMap::Yes && size > kAlwaysCopiedBytes ? map_view(file, offset, size) : Bytes();
  if (bytes.empty()) bytes = copy_range(file.get(), offset, size, name);
  if (FileStatus(file.get()) != status) fail_as_changed(name);
  return bytes;
}

Bytes hold_file(const std::string& path, DWORD sharing) {
  const std::wstring native = win32::native_path(path);
  if (win32::is_device(native))
    fail(ErrorCode::BadInput, "{} is not a regular file; give the path of a file", path);
  win32::Handle file = win32::open_existing(native, GENERIC_READ, sharing);
  const MayMap may_map = file ? MayMap::Yes : MayMap::No;
  if (!file) file = win32::open_existing(native, GENERIC_READ);  // a writer may have it open
  if (!file) fail(ErrorCode::Io, "cannot open {}: {}; check the path", path, win32::last_error().message());

  const FileStatus status(file.get());
  if (!status.is_regular) {
    fail(ErrorCode::BadInput, "{} is {}; give the path of a file", path,
         status.is_folder ? "a folder" : "not a regular file");
  }
  return hold_range(std::move(file), status, 0, status.size, path, may_map);
}

}  // namespace

Bytes map_file(const std::string& path) { return hold_file(path, kKeepWritersOut); }
Bytes map_file_unguarded(const std::string& path) { return hold_file(path, win32::kShareAll); }

Bytes win32::map_handle(HANDLE file, std::string_view name) {
  const FileStatus status(file);
  return hold_range(std::shared_ptr<void>(file, [](HANDLE) {}), status, 0, status.size, name, MayMap::Yes);
}

/// A C runtime's descriptors mean nothing to a DLL that has another runtime, so this is a HANDLE.
Bytes map_descriptor(int descriptor, uint64_t offset, std::optional<uint64_t> length) {
  const std::string name = fmt::format("descriptor {}", descriptor);
  HANDLE given = win32::handle_of(descriptor);
  if (descriptor % 4 != 0 || !FileStatus(given).is_regular) {
    fail(ErrorCode::BadInput, "{} is not the HANDLE of a regular file; _get_osfhandle gives that", name);
  }
  // A handle of our own has its own position and its own sharing.
  win32::Handle file = win32::own(ReOpenFile(given, GENERIC_READ, kKeepWritersOut, 0));
  const MayMap may_map = file ? MayMap::Yes : MayMap::No;
  if (!file) file = win32::own(ReOpenFile(given, GENERIC_READ, win32::kShareAll, 0));
  if (!file) {
    fail(ErrorCode::Io, "cannot read {}: {}; open it with FILE_SHARE_READ", name,
         win32::last_error().message());
  }
  const FileStatus status(file.get());
  if (offset > status.size || length.value_or(0) > status.size - offset) {
    fail(ErrorCode::BadInput, "{} has {} bytes, too few for {} at offset {}", name, status.size,
         length.value_or(0), offset);
  }
  return hold_range(std::move(file), status, offset, length.value_or(status.size - offset), name, may_map);
}

bool path_exists(const std::string& path) {
  const std::wstring native = win32::native_path(path);
  return win32::is_device(native) || GetFileAttributesW(native.c_str()) != INVALID_FILE_ATTRIBUTES;
}

}  // namespace textlite
