#include "tools/hub/cache_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>
#include <vector>

#include "device/base/os/windows/win32.h"

// After windows.h.
#include <bcrypt.h>

namespace textlite::hub {

using win32::handle_of;

/// Python's filelock deletes a lock as it leaves, which must fail while we hold the file.
CacheFile::CacheFile(std::string path) : path_(std::move(path)) {
  const std::wstring native = win32::native_path(path_);
  require(win32::retry_while_in_use([&] {
    descriptor_ = static_cast<int>(reinterpret_cast<intptr_t>(
        CreateFileW(native.c_str(), GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                    OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr)));
    return handle_of(descriptor_) != INVALID_HANDLE_VALUE;
  }));
}

CacheFile::~CacheFile() { CloseHandle(handle_of(descriptor_)); }

/// The first byte, as Python's filelock has it.
bool CacheFile::try_lock() const {
  return LockFile(handle_of(descriptor_), 0, 0, 1, 0) || GetLastError() != ERROR_LOCK_VIOLATION;
}

uint64_t CacheFile::size() const {
  LARGE_INTEGER size{};
  require(GetFileSizeEx(handle_of(descriptor_), &size));
  return size.QuadPart;
}

void CacheFile::clear() const {
  HANDLE file = handle_of(descriptor_);
  require(SetFilePointerEx(file, {}, nullptr, FILE_BEGIN) && SetEndOfFile(file));
}

void CacheFile::sync() const { require(FlushFileBuffers(handle_of(descriptor_))); }

void CacheFile::append(std::string_view bytes) const {
  require(
      win32::append(handle_of(descriptor_), {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}));
}

/// After any failure the digest is wrong, and so the download is refused.
std::string CacheFile::sha256() const {
  HANDLE file = handle_of(descriptor_);
  require(SetFilePointerEx(file, {}, nullptr, FILE_BEGIN));
  std::vector<uint8_t> piece(1 << 20);
  std::array<uint8_t, 32> digest{};
  BCRYPT_ALG_HANDLE algorithm = nullptr;
  BCRYPT_HASH_HANDLE hash = nullptr;
  BCryptOpenAlgorithmProvider(&algorithm, BCRYPT_SHA256_ALGORITHM, nullptr, 0);
  BCryptCreateHash(algorithm, &hash, nullptr, 0, nullptr, 0, 0);
  for (DWORD count = 0;
       ReadFile(file, piece.data(), static_cast<DWORD>(piece.size()), &count, nullptr) && count > 0;) {
    BCryptHashData(hash, piece.data(), count, 0);
  }
  BCryptFinishHash(hash, digest.data(), digest.size(), 0);
  BCryptDestroyHash(hash);
  BCryptCloseAlgorithmProvider(algorithm, 0);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void CacheFile::require(bool succeeded) const {
  if (!succeeded) require_written(path_, win32::last_error());
}

}  // namespace textlite::hub
