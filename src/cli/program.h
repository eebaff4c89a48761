#pragma once

#include <string>
#include <vector>

namespace textlite::cli {

/// The `textlite` command, given the arguments after its name. Returns the exit status. It expects to own the
/// process: it prints, and sets how signals are handled.
int run_program(std::vector<std::string> arguments);

}  // namespace textlite::cli
