#pragma once

#include "cli/command_line.h"
#include "tools/io/reader.h"

namespace textlite::cli {

/// The flags that say how to read a data file: `--text-column` and the rest. Optimum's names for them, such
/// as `--primary-key`, are accepted too.
void add_column_flags(Flags& flags, io::ReadOptions& options);

}  // namespace textlite::cli
