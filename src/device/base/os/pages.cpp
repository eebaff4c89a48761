#include "device/base/os.h"
#include "device/base/os/posix.h"
#include "device/base/sizes.h"

#ifdef TEXTLITE_NO_MMAP
#include <cstdlib>
#else
#include <sys/mman.h>
#endif

namespace textlite {
namespace {

uint8_t* align_up(void* address, size_t alignment) {
  return static_cast<uint8_t*>(address) + -reinterpret_cast<uintptr_t>(address) % alignment;
}

}  // namespace

#ifdef TEXTLITE_NO_MMAP

LargePages allocate_large_pages(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  void* memory = std::calloc(checked_size(bytes) + kCacheLine, 1);
  if (memory == nullptr) return nullptr;
  return {align_up(memory, kCacheLine), {memory, bytes}};
}

void ReleasePages::operator()(uint8_t* /*start*/) const { std::free(allocation); }

void drop_file_pages(std::span<const uint8_t> /*bytes*/) {}

Bytes posix::map_pages(int /*descriptor*/, uint64_t /*offset*/, size_t /*length*/) { return {}; }

#else

LargePages allocate_large_pages(size_t bytes) {
  constexpr size_t kLargePage = size_t{2} << 20;
  const size_t size = checked_size(bytes) + kLargePage;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  uint8_t* start = align_up(mapping, kLargePage);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
#endif
  return {start, {mapping, size}};
}

void ReleasePages::operator()(uint8_t* /*start*/) const { munmap(allocation, bytes); }

void drop_file_pages(std::span<const uint8_t> bytes) {
  // The mapping is read-only, so dropping a page shared with a neighbour costs only a page fault.
  const std::span<uint8_t> pages = posix::pages_of(bytes);
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

Bytes posix::map_pages(int descriptor, uint64_t offset, size_t length) {
  const size_t lead = offset % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t size = lead + length;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, static_cast<off_t>(offset - lead));
  if (address == MAP_FAILED) return {};
  std::shared_ptr<void> mapping(address, [size](void* start) { munmap(start, size); });
  return {{static_cast<const uint8_t*>(address) + lead, length}, std::move(mapping), /*file_backed=*/true};
}

std::span<uint8_t> posix::pages_of(std::span<const uint8_t> bytes) {
  const size_t lead = reinterpret_cast<uintptr_t>(bytes.data()) % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return {const_cast<uint8_t*>(bytes.data() - lead), bytes.size() + lead};
}

#endif

}  // namespace textlite
