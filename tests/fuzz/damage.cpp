// Cuts files short, flips their bits or sets a field to an edge value, feeds each to a target, and prints how
// many it accepted. A crash ends the program, and so does an input that takes too long.
// usage: damage TARGET COUNT FILE...    With a COUNT of 0, each file is fed once, as it is.

#include <sys/time.h>

#include <cstdio>
#include <random>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "harness.h"
#include "mutator.h"

namespace {

/// Of the processor's time, so that a busy machine changes nothing. The slowest input needs under a second.
constexpr itimerval kTimeForOneInput{.it_value = {.tv_sec = 20}};

std::vector<uint8_t> damaged(const textlite::Bytes& file, std::mt19937& random) {
  std::vector<uint8_t> bytes(file.data(), file.data() + file.size());
  if (random() % 5 == 0) {
    bytes.resize(random() % bytes.size());
    return bytes;
  }
  if (random() % 2 == 0) {
    if (const size_t size = textlite::fuzz::mutate_in_form(bytes, bytes.size(), random()); size > 0) {
      bytes.resize(size);
      return bytes;
    }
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
  const int copies = std::stoi(arguments[2]);
  int accepted = 0;
  for (int number = 0; number < (copies > 0 ? copies : std::ssize(paths)); ++number) {
    const std::string& path = paths[number % paths.size()];
    fmt::print(stderr, "{}: {}\n", number, path);
    std::mt19937 random(number);
    setitimer(ITIMER_PROF, &kTimeForOneInput, nullptr);
    const textlite::Bytes file = textlite::map_file(path);
    accepted += copies > 0 ? textlite::fuzz::feed(target, damaged(file, random))
                           : textlite::fuzz::feed(target, file.view());
  }
  fmt::print("{}\n", accepted);
}
