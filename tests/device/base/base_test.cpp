#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>

#include "device/base/decimal.h"
#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/output_file.h"
#include "device/base/thread_pool.h"
#include "device/base/utf8.h"

namespace textlite {
namespace {

TEST(ThreadPool, RunsEveryIndexOnceAndOutlivesAFailure) {
  ThreadPool threads(4);
  const auto failing = [](int64_t index, int /*thread*/) {
    if (index == 17) fail(ErrorCode::BadInput, "seventeen");
  };
  EXPECT_THAT([&] { threads.for_each(40, failing); }, testing::ThrowsMessage<Error>("seventeen"));
  for (int64_t count = 0; count < 200; ++count) {
    std::atomic<int64_t> sum = 0;
    threads.for_each(count, [&](int64_t index, int /*thread*/) { sum += index + 1; });
    ASSERT_EQ(sum, count * (count + 1) / 2);
  }
}

TEST(OutputFile, AppearsOnlyWhenCommitted) {
  std::string folder = testing::TempDir() + "output-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/model";
  write_file(path, "old");
  {
    OutputFile abandoned(path);
    abandoned.write("new");
    EXPECT_EQ(abandoned.read_back().text(), "new");
  }
  EXPECT_EQ(map_file(path).text(), "old");
  std::filesystem::permissions(path, std::filesystem::perms::owner_read);
  std::filesystem::create_symlink(path, folder + "/link");
  write_file(folder + "/link", "newer");
  EXPECT_EQ(map_file(path).text(), "newer");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms::owner_read);
  EXPECT_EQ(std::filesystem::remove_all(folder), 3);  // the folder, the file and the link: no draft is left
}

TEST(Utf8, TellsAnInvalidByteFromTheReplacementCharacter) {
  EXPECT_EQ(utf8::find_invalid("a\xEF\xBF\xBD\xC3\xA9"), std::string_view::npos);
  EXPECT_EQ(utf8::find_invalid("a\xC3\xA9\xC3"), 3);
  EXPECT_EQ(utf8::count_code_points("a\xC3\xA9\xFF"), 3);
}

TEST(Decimal, ReadsOnlyAWholeFiniteNumber) {
  EXPECT_EQ(parse_decimal<double>("-1.5e3"), -1500);
  EXPECT_EQ(parse_decimal<double>(".1"), 0.1);
  EXPECT_EQ(parse_decimal<float>("7."), 7);
  for (const char* text :
       {"", "-", "+1", " 1", "1 ", "1,5", "1-2", "1.2.3", "1e", "0x10", "inf", "nan", "1e999"}) {
    EXPECT_EQ(parse_decimal<double>(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace textlite
