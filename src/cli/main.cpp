#include "cli/command_line.h"

#ifdef _WIN32
#include "device/base/os/windows/win32.h"

int wmain(int count, wchar_t** wide) {
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) arguments.push_back(textlite::win32::to_utf8(wide[index]));
  return textlite::cli::run_program(std::move(arguments));
}
#else
#include "device/base/os.h"

int main(int count, char** arguments) {
  textlite::request_amx();
  return textlite::cli::run_program({arguments + 1, arguments + count});
}
#endif
