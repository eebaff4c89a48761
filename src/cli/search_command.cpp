#include "cli/input_flags.h"
#include "cli/text_command.h"
#include "device/search/passages.h"
#include "device/tokenize/unicode.h"
#include "tools/io/json_writer.h"
#include "tools/jobs/searching.h"

namespace textlite::cli {
namespace {

std::string hits_json(const search::SearchHits& found) {
  io::JsonWriter json;
  json.begin_object().key("hits").objects(found.hits, [&](const search::SearchHit& hit) {
    json.field("id", hit.id).field("score", hit.score).field("title", hit.title).field("text", hit.text);
    json.field("start", hit.start).field("end", hit.end);
  });
  if (found.truncated) json.field("truncated", true);
  return json.end_object().text();
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (size_t position = 0; position < text.size();) {
    const size_t word = tokenize::skip_whitespace(text, position);
    if (word > position) line += ' ';
    position = word;
    if (position < text.size()) utf8::append(line, utf8::next(text, position));
  }
  return line;
}

class SearchCommand final : public TextCommand {
  void declare(Flags& flags) override {
    flags.add("MODEL", model_path_, "The .tflite file that the index was made with").required();
    flags.add("INDEX", index_path_, "A file from `textlite index`").required();
    declare_texts(flags, "The queries", "QUERY");
    flags.add("--top-k K", top_k_, "The most documents to give; 0 for all (default: 10)");
    add_search_flags(flags, choices_);
    flags.add_json(json_);
    flags.add_threads(threads_);
  }

  void run(Reporter& reporter) override {
    // A file's name is a fine thing to search for, so `check_texts` is too strict.
    io::require_usage(!source_.texts.empty() + !source_.text_files.empty() + !source_.input.empty() == 1,
                      "give one of QUERY, --text-file FILE and --input FILE (- for standard input)");
    io::require_usage(source_.texts != std::vector<std::string>{"-"},
                      "to read standard input, give --input -");
    Session session(Model::load(model_path_), threads_);
    jobs::IndexSearcher searcher(session, model_path_, index_path_, choices_, threads_);
    answer_batches({.input = io::Input::Query}, reporter, [&](std::span<const io::Row> rows) {
      for (const io::Row& row : rows) {
        const search::SearchHits found = searcher.search(row.text, top_k_, reporter);
        truncated_ += found.truncated;
        json_ ? print_json(row, hits_json(found)) : print_hits(row, found);
      }
    });
  }

  void print_hits(const io::Row& row, const search::SearchHits& found) const {
    constexpr int kIdWidth = 40;
    constexpr int kPassageWidth = 72;
    if (has_several())
      print_line(printable((row.id ? *row.id + "  " : "") + shortened(on_one_line(row.text), kPassageWidth)));
    Table table;
    for (const search::SearchHit& hit : found.hits) {
      table.add({fmt::format("{:.4f}", hit.score), shortened(hit.id, kIdWidth),
                 shortened(on_one_line(search::with_title(hit.title, hit.text)), kPassageWidth)});
    }
    if (found.hits.empty()) table.add({"(none)"});
    table.print(has_several() ? "  " : "");
  }

  std::string model_path_;
  std::string index_path_;
  size_t top_k_ = search::SearchOptions().top_k;
  jobs::SearchChoices choices_;
  int threads_ = 1;
};

const Registration<SearchCommand> kSearchCommand(
    {"search", "Find documents in an index",
     "textlite search minilm.tflite help.index \"How do I get my money back?\"\n"
     "textlite search minilm.tflite help.index XK-4921 --mode keywords\n"
     "textlite search minilm.tflite help.index --input queries.txt --rerank reranker.tflite --json"});

}  // namespace
}  // namespace textlite::cli
