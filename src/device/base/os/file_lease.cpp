// `cp new.tflite live.tflite` rewrites a file in place, under those who have it mapped. With a lease, Linux
// holds the writer back and tells us first, so the bytes are copied only if that ever happens.

#include "device/base/os/posix.h"

#ifdef __APPLE__
#include <TargetConditionals.h>
#endif

#if defined(__linux__) && !defined(TEXTLITE_NO_THREADS) && !defined(TEXTLITE_NO_MMAP)
#define TEXTLITE_LEASES
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>
#include <future>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#endif

namespace textlite::posix {
namespace {

#ifdef TEXTLITE_LEASES

/// It goes to our own thread alone, so the app needs no handler. By default it is ignored.
constexpr int kLeaseSignal = SIGURG;

struct LeasedMapping {
  Bytes bytes;
  /// Holds the lease; -1 once the bytes are a copy.
  int descriptor = -1;

  /// Puts a copy at the same address, in one step, so that other threads may go on reading.
  bool replace_with_copy() const {
    const std::span<uint8_t> pages = pages_of(bytes.view());
    // Unlike private pages, shared ones keep their contents when they are dropped.
    void* copy = mmap(nullptr, pages.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) return false;
    std::memcpy(copy, pages.data(), pages.size());
    return mremap(copy, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED, pages.data()) !=
           MAP_FAILED;
  }

  void give_way_to_writer() {
    // Linux waits 45 seconds for a process that is stopped. After that, other weights must not pass for ours.
    if (!replace_with_copy() || fcntl(descriptor, F_SETLEASE, F_UNLCK) != 0) {
      const std::span<uint8_t> pages = pages_of(bytes.view());
      mprotect(pages.data(), pages.size(), PROT_NONE);
    }
    close(std::exchange(descriptor, -1));
  }
};

/// The leases of the process, and the thread that sleeps until a writer asks for one of them.
class LeaseKeeper {
 public:
  static LeaseKeeper& instance() {
    static auto* const keeper = new LeaseKeeper;  // its thread outlives static destructors
    return *keeper;
  }

  Bytes guard(const Bytes& bytes, int descriptor) {
    std::unique_lock lock(mutex_);
    const auto entry = mappings_.insert(mappings_.end(), {bytes});
    const bool is_leased = (entry->descriptor = take_lease(descriptor)) >= 0;
    lock.unlock();
    const std::shared_ptr<void> owner(nullptr, [this, entry](void*) {
      const std::lock_guard held(mutex_);
      if (entry->descriptor >= 0) close(entry->descriptor);
      mappings_.erase(entry);
    });
    return is_leased ? Bytes(bytes.view(), owner, /*file_backed=*/true) : Bytes();
  }

 private:
  LeaseKeeper() {
    const auto in_child = [] {
      instance().thread_ = 0;
      instance().mutex_.unlock();
    };
    pthread_atfork([] { instance().prepare_to_fork(); }, [] { instance().mutex_.unlock(); }, in_child);
  }

  /// Returns a new descriptor, or -1: the file is another user's, is open for writing, or is remote.
  int take_lease(int descriptor) noexcept try {
    if (thread_ == 0) start_thread();
    const int own = past_standard_streams(open(descriptor_path(descriptor).c_str(), O_RDONLY | O_CLOEXEC));
    if (own < 0) return -1;
    const f_owner_ex receiver{F_OWNER_TID, thread_};
    if (fcntl(own, F_SETSIG, kLeaseSignal) == 0 && fcntl(own, F_SETOWN_EX, &receiver) == 0 &&
        fcntl(own, F_SETLEASE, F_RDLCK) == 0) {
      return own;
    }
    close(own);
    return -1;
  } catch (const std::exception&) {
    return -1;  // there is no thread, or no memory
  }

  void start_thread() {
    std::promise<pid_t> started;
    std::future<pid_t> id = started.get_future();
    std::thread(&LeaseKeeper::watch, this, std::move(started)).detach();
    thread_ = id.get();
  }

  [[noreturn]] void watch(std::promise<pid_t> started) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // the app's signals are for the app's threads
    sigemptyset(&signals);
    sigaddset(&signals, kLeaseSignal);
    started.set_value(static_cast<pid_t>(syscall(SYS_gettid)));
    while (true) {
      sigwaitinfo(&signals, nullptr);
      const std::lock_guard lock(mutex_);
      for (LeasedMapping& mapping : mappings_) {
        if (mapping.descriptor >= 0 && fcntl(mapping.descriptor, F_GETLEASE) != F_RDLCK) {
          mapping.give_way_to_writer();
        }
      }
    }
  }

  /// A child has no thread to be told of a writer. So the parent makes the copies now, and its children share
  /// them.
  void prepare_to_fork() {
    mutex_.lock();
    for (LeasedMapping& mapping : mappings_) {
      if (mapping.descriptor >= 0 && mapping.replace_with_copy())
        close(std::exchange(mapping.descriptor, -1));
    }
  }

  std::mutex mutex_;
  std::list<LeasedMapping> mappings_;
  pid_t thread_ = 0;
};

#endif

/// On a phone, an app's package belongs to the system, which never rewrites one in place.
bool is_in_app_package([[maybe_unused]] const struct stat& status) {
#if defined(__ANDROID__) || (defined(TARGET_OS_IPHONE) && TARGET_OS_IPHONE)
  return status.st_uid != geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
#else
  return false;
#endif
}

}  // namespace

Bytes guard_mapping(const Bytes& mapping, [[maybe_unused]] int descriptor, const struct stat& status) {
  if (is_in_app_package(status)) return mapping;
#ifdef TEXTLITE_LEASES
  return LeaseKeeper::instance().guard(mapping, descriptor);
#else
  return {};
#endif
}

}  // namespace textlite::posix
