#include "cli/command_line.h"
#include "cli/input_flags.h"
#include "cli/output.h"
#include "tools/jobs/indexing.h"

namespace textlite::cli {
namespace {

class IndexCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", options_.model, "A .tflite file that embeds texts").required();
    flags
        .add("DOCUMENTS", options_.documents,
             "A data file, or a folder of text and Markdown; - is standard input")
        .required();
    flags.add("OUT", options_.output, "The index to write").required();
    flags.add("--update", options_.update, "Embed only what OUT does not hold yet, and drop what is gone");
    add_index_flags(flags, options_.index);
    flags.add_json(json_);
    flags.add_threads(options_.threads);

    io::ReadOptions& columns = options_.columns;
    flags.read_options = &columns;
    flags.start_group("Data files");
    flags.add("--id-column COLUMN", columns.id_column, "What names a document: a name, or a number from 1");
    flags.add("--title-column COLUMN", columns.title_column, "The title, which goes with each passage");
    flags.add("--text-column COLUMN", columns.text_columns, "The text. Repeat it for several");
    flags.add("--no-header", columns.no_header, "The first row is data");
    flags.add("--encoding NAME", columns.encoding, "The files' encoding, if it is not UTF-8");
  }

  void run(Reporter& reporter) override {
    const jobs::WrittenIndex written = jobs::write_index(options_, reporter);
    if (json_) return print_line(jobs::to_json(written, options_.output));
    print_line(fmt::format("Wrote {} ({})", printable(options_.output), readable_size(written.bytes)));
    Table table;
    table.add({"documents", std::to_string(written.documents)});
    table.add({"passages", std::to_string(written.passages)});
    if (options_.update) {
      table.add({"passages embedded", std::to_string(written.embedded_passages)});
      table.add({"documents removed", std::to_string(written.removed_documents)});
    }
    if (!written.skipped.empty()) table.add({"skipped", std::to_string(written.skipped.size())});
    table.add({"stemmed as", written.languages.empty() ? "none" : io::join(written.languages, ", ")});
    table.print("  ");
  }

  jobs::IndexingOptions options_;
};

const Registration<IndexCommand> kIndexCommand(
    {"index", "Make documents searchable, by meaning and by keyword",
     "textlite index minilm.tflite help/ help.index\n"
     "textlite index minilm.tflite help/ help.index --update\n"
     "textlite index minilm.tflite products.csv products.index --id-column sku --text-column description"});

}  // namespace
}  // namespace textlite::cli
