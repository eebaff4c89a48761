#include "cli/column_flags.h"

namespace textlite::cli {

void add_column_flags(Flags& flags, io::ReadOptions& options) {
  flags.read_options = &options;
  const auto add = [&](const char* name, auto& target, const char* value_name, const char* help) {
    flags.add(name, target, help).value_name(value_name).group("Data files");
  };
  add("--text-column", options.text_column, "COLUMN",
      "The text, question or picture: a name, or a number from 1");
  add("--pair-column", options.pair_column, "COLUMN", "The second text, or the context of a question");
  add("--label-column", options.label_column, "COLUMN", "The label, score or answer");
  add("--label-separator", options.label_separator, "TEXT", "What stands between the labels in one cell");
  add("--no-header", options.no_header, "", "The first row is data");
  add("--encoding", options.encoding, "NAME", "The file's encoding, if it is not UTF-8");

  flags.add("--primary-key,--question-key,--image-key", options.text_column, "").hidden();
  flags.add("--secondary-key,--context-key", options.pair_column, "").hidden();
}

}  // namespace textlite::cli
