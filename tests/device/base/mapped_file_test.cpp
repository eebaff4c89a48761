#include "device/base/mapped_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <thread>

#include "device/base/error.h"

namespace textlite {
namespace {

/// A small file is copied. A large one is mapped, where that is safe.
class OverwrittenFile : public testing::TestWithParam<size_t> {
 protected:
  void SetUp() override { overwrite(GetParam(), 'a'); }
  void TearDown() override { std::remove(path_.c_str()); }

  /// In place, as `cp` does it.
  void overwrite(size_t size, char byte) const { std::ofstream(path_) << std::string(size, byte); }

  static bool is_as_written(const Bytes& bytes) {
    return !bytes.empty() && bytes.text().find_first_not_of('a') == std::string_view::npos;
  }

  const std::string path_ = testing::TempDir() + "mapped-" + std::to_string(getpid());
};

TEST_P(OverwrittenFile, KeepsItsBytesWhetherItIsCutOrFilledAnew) {
  for (const size_t new_size : {size_t{1}, GetParam()}) {
    overwrite(GetParam(), 'a');
    const Bytes first = map_file(path_);
    const Bytes second = map_file(path_);
    overwrite(new_size, 'b');
    first.release_pages();
    EXPECT_EQ(first.size(), GetParam());
    EXPECT_TRUE(is_as_written(first) && is_as_written(second));
    EXPECT_EQ(map_file(path_).text().substr(0, 1), "b");
  }
}

TEST_P(OverwrittenFile, KeepsItsBytesWhileAnotherThreadReadsThem) {
  const Bytes bytes = map_file(path_);
  std::atomic<bool> overwritten = false;
  std::thread reader([&] {
    while (!overwritten) ASSERT_TRUE(is_as_written(bytes));
  });
  overwrite(1, 'b');
  overwritten = true;
  reader.join();
  EXPECT_TRUE(is_as_written(bytes));
}

TEST_P(OverwrittenFile, KeepsAPartThatCameFromADescriptorOpenForWriting) {
  const int descriptor = open(path_.c_str(), O_RDWR);
  const Bytes part = map_descriptor(descriptor, 7, std::nullopt);
  ASSERT_EQ(ftruncate(descriptor, 0), 0);
  close(descriptor);
  EXPECT_EQ(part.size(), GetParam() - 7);
  EXPECT_TRUE(is_as_written(part));
}

TEST_P(OverwrittenFile, KeepsItsBytesInAForkedChildAndInItsParent) {
  const Bytes bytes = map_file(path_);
  const pid_t child = fork();
  if (child == 0) {
    overwrite(1, 'b');
    _exit(is_as_written(bytes) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(is_as_written(bytes));
}

INSTANTIATE_TEST_SUITE_P(Sizes, OverwrittenFile, testing::Values(5000, (3 << 20) + 123));

TEST(MappedFile, ReadsPastFourGibibytesIntoAFile) {
  constexpr int64_t kOffset = (int64_t{1} << 32) + 3;
  const std::string path = testing::TempDir() + "sparse-" + std::to_string(getpid());
  std::ofstream(path).seekp(kOffset) << "model";
  const int descriptor = open(path.c_str(), O_RDONLY | O_LARGEFILE);
  EXPECT_EQ(map_descriptor(descriptor, kOffset, std::nullopt).text(), "model");
  close(descriptor);
  if (sizeof(size_t) == 4) {
    EXPECT_THAT([&] { map_file(path); }, testing::ThrowsMessage<Error>(testing::HasSubstr("32-bit program")));
  }
  std::remove(path.c_str());
}

}  // namespace
}  // namespace textlite
