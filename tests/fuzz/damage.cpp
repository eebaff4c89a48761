// Cuts files short or flips their bits, feeds each to a target, and prints how many it accepted. A crash
// ends the program, and so does an input that takes too long. usage: damage TARGET COUNT FILE...

#include <sys/time.h>

#include <cstdio>
#include <random>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "harness.h"

namespace {

/// Of the processor's time, so that a busy machine changes nothing. The slowest input needs under a second.
constexpr itimerval kTimeForOneInput{.it_value = {.tv_sec = 20}};

std::vector<uint8_t> damaged(const textlite::Bytes& file, std::mt19937& random) {
  std::vector<uint8_t> bytes(file.data(), file.data() + file.size());
  if (random() % 5 == 0) {
    bytes.resize(random() % bytes.size());
    return bytes;
  }
  for (int flips = 1 << random() % 3; flips > 0; --flips) {
    uint8_t& byte = bytes[random() % bytes.size()];
    byte ^= 1 << random() % 8;
  }
  return bytes;
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): that is how a fault shows
  const auto target = textlite::fuzz::target_named(count > 3 ? arguments[1] : "");
  const std::vector<std::string> paths(arguments + 3, arguments + count);
  int accepted = 0;
  for (int number = 0; number < std::stoi(arguments[2]); ++number) {
    const std::string& path = paths[number % paths.size()];
    fmt::print(stderr, "{}: {}\n", number, path);
    std::mt19937 random(number);
    setitimer(ITIMER_PROF, &kTimeForOneInput, nullptr);
    accepted += textlite::fuzz::feed(target, damaged(textlite::map_file(path), random));
  }
  fmt::print("{}\n", accepted);
}
