#include "tools/io/file_system.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "device/base/error.h"

namespace textlite::io {
namespace {

std::error_code errno_unless(bool succeeded) { return {succeeded ? 0 : errno, std::generic_category()}; }

class DescriptorInput final : public InputFile {
 public:
  DescriptorInput(const std::string& path, const std::string& name)
      : name_(name),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0)
      fail(ErrorCode::Io, "cannot open {}: {}; check the path", name, std::strerror(errno));
  }
  ~DescriptorInput() override { close(descriptor_); }

  size_t read(std::span<char> buffer) override {
    ssize_t count = 0;
    do {
      count = ::read(descriptor_, buffer.data(), buffer.size());
    } while (count < 0 && errno == EINTR);
    if (count < 0) fail(ErrorCode::Io, "cannot read {}: {}", name_, std::strerror(errno));
    return count;
  }

  bool is_ready() const override {
    pollfd input = {descriptor_, POLLIN, 0};
    return poll(&input, 1, 0) > 0;
  }

  uint64_t size() const override {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 ? status.st_size : 0;
  }

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace

PathKind kind_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return PathKind::Absent;
  return S_ISREG(status.st_mode)   ? PathKind::File
         : S_ISDIR(status.st_mode) ? PathKind::Folder
                                   : PathKind::Other;
}

std::vector<std::string> names_in(const std::string& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

bool is_same_file(const std::string& path, const std::string& input) {
  std::error_code absent;
  return std::filesystem::equivalent(path, input == "-" ? "/dev/stdin" : input, absent);
}

std::error_code make_folder(const std::string& path) { return errno_unless(mkdir(path.c_str(), 0777) == 0); }

void remove_path(const std::string& path) { std::remove(path.c_str()); }

std::error_code move_file(const std::string& from, const std::string& to) {
  return errno_unless(std::rename(from.c_str(), to.c_str()) == 0);
}

bool make_link(const std::string& target, const std::string& link) {
  const std::filesystem::path folder = std::filesystem::path(link).parent_path().lexically_normal();
  const auto relative = std::filesystem::path(target).lexically_normal().lexically_relative(folder);
  return symlink(relative.c_str(), link.c_str()) == 0;
}

std::string environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::unique_ptr<InputFile> InputFile::open(const std::string& path, const std::string& name) {
  return std::make_unique<DescriptorInput>(path, name);
}

}  // namespace textlite::io
