#include <charconv>

#include "cli/command_line.h"
#include "device/base/decimal.h"
#include "device/base/error.h"
#include "device/base/thread_pool.h"
#include "tools/io/text.h"

namespace textlite::cli {

int64_t parse_integer(const std::string& text, int64_t lowest, int64_t highest) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end)
    fail(ErrorCode::Usage, "'{}' is not a whole number", text);
  if (error != std::errc() || value < lowest || value > highest) {
    fail(ErrorCode::Usage, "{} is not between {} and {}", text, lowest, highest);
  }
  return value;
}

double parse_number(const std::string& text) {
  const std::optional<double> value = parse_decimal<double>(text);
  if (!value) fail(ErrorCode::Usage, "'{}' is not a number such as 0.5", text);
  return *value;
}

size_t parse_choice(const std::string& text, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) fail(ErrorCode::Usage, "'{}' is not one of {}", text, io::join(names, ", "));
  return found - names.begin();
}

Flag& Flags::add_parsed(const std::string& names, std::function<void(const std::string&)> store,
                        std::string help) {
  Flag& flag = *flags_.emplace_back(
      std::make_unique<Flag>(Flag{.help = std::move(help), .store = std::move(store), .heading = heading_}));
  const size_t space = names.find(' ');
  if (space != std::string::npos) flag.value = names.substr(space + 1);
  flag.names = names.substr(0, space);
  return flag;
}

Flag& Flags::add_refused(const char* name, const char* advice) {
  const auto refuse = [advice](const std::string& /*value*/) { fail(ErrorCode::Usage, "{}", advice); };
  Flag& flag = add_parsed(name, refuse, "");
  flag.hidden();
  return flag;
}

void Flags::add_threads(int& threads) {
  threads = available_cores();
  // A pool starts no thread until it is used, and refuses too many before any slow work.
  const auto store = [&threads](const std::string& text) {
    threads = ThreadPool(parse_integer(text, 1, INT32_MAX)).threads();
  };
  add_parsed("--threads", store, "Threads to use (default: the physical cores)").type =
      Flag::ValueType::Integer;
}

void Flags::accept_threads() {
  const auto check = [](const std::string& text) { parse_integer(text, 1, INT32_MAX); };
  add_parsed("--threads", check, "").hidden();
}

}  // namespace textlite::cli
