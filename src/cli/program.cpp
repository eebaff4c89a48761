#include "cli/program.h"

#include <csignal>
#include <cstdio>
#include <new>

#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/terminal_reporter.h"
#include "device/base/error.h"

namespace textlite::cli {

int run_program(std::vector<std::string> arguments) {
  // A closed pipe and a file size limit then come back as errors, and drafts get cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  TerminalReporter reporter;
  const auto failed = [&](const char* message, int status) {
    std::fflush(stdout);  // results so far stand before the message
    reporter.error(message);
    return status;
  };
  try {
    run_command_line(std::move(arguments), reporter);
    flush_output();
    return 0;
  } catch (const OutputClosed&) {
    return 0;
  } catch (const Error& error) {
    return failed(error.what(), error.code() == ErrorCode::Usage ? 2 : 1);
  } catch (const std::bad_alloc&) {
    return failed("out of memory; use a smaller model or input, or free some memory", 1);
  } catch (const std::exception& error) {
    return failed(error.what(), 1);
  }
}

}  // namespace textlite::cli
