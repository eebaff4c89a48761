#include "cli/command_line.h"
#include "cli/input_flags.h"
#include "cli/output.h"
#include "tools/io/json_writer.h"
#include "tools/jobs/tokenization.h"

namespace textlite::cli {
namespace {

std::string tokens_json(const jobs::TokenizedText& text, bool is_pair) {
  io::JsonWriter json;
  json.begin_object()
      .key("ids")
      .array(text.ids)
      .key("tokens")
      .array(text.tokens)
      .key("offsets")
      .begin_array();
  for (const TextSpan& offset : text.offsets)
    json.begin_array().value(offset.begin).value(offset.end).end_array();
  json.end_array();
  if (is_pair) json.key("type_ids").array(text.type_ids);
  if (text.truncated) json.field("truncated", true);
  return json.end_object().text();
}

void print_tokens_as_table(const jobs::TokenizedText& text) {
  Table table({"id", "token", "start", "end"});
  for (size_t i = 0; i < text.ids.size(); ++i) {
    table.add({std::to_string(text.ids[i]), std::string(text.tokens[i]),
               std::to_string(text.offsets[i].begin), std::to_string(text.offsets[i].end)});
  }
  table.print();
  if (text.truncated) print_line("(the text was too long for the model, and was cut)");
}

class TokenizeCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("MODEL", options_.model, "A .tflite file, a checkpoint's folder, or a name on the hub")
        .required();
    add_text_arguments(flags, source_);
    flags.add("--pair", pair_, "The second text of a pair");
    flags.add("--sequence-length", options_.sequence_length,
              "Cut at this many tokens, not at the model's limit");
    add_tokenizer_flag(flags, options_.mediapipe_tokenizer);
    flags.add_json(json_);
    flags.accept_threads();
  }

  void run(Reporter& reporter) override {
    check_text_source(source_);
    io::check_typed_text(pair_.value_or(""));
    const ModelTokenizer tokenizer = jobs::load_model_tokenizer(options_, reporter);
    const io::Needs needs{.pair = source_.columns.pair_column.empty() ? io::Need::No : io::Need::Required};
    io::for_each_batch(source_, needs, reporter, [&](std::span<const io::Row> rows) {
      for (const io::Row& row : rows) {
        const std::optional<std::string>& pair = row.pair ? row.pair : pair_;
        show(row, io::in_place_of(row, [&] { return jobs::tokenize_text(tokenizer, row.text, pair); }),
             pair.has_value());
      }
      flush_output();
    });
  }

  void show(const io::Row& row, const jobs::TokenizedText& text, bool is_pair) {
    if (json_) return print_line(with_id(row, tokens_json(text, is_pair)));
    if (has_printed_) print_line("");
    print_tokens_as_table(text);
    has_printed_ = true;
  }

  jobs::TokenizerOptions options_;
  io::TextSource source_;
  std::optional<std::string> pair_;
  bool json_ = false;
  bool has_printed_ = false;
};

const Registration<TokenizeCommand> kTokenizeCommand(
    {"tokenize", "Show the tokens that a model is given for a text",
     "textlite tokenize sst2.tflite \"A charming and often affecting journey\"\n"
     "textlite tokenize FacebookAI/roberta-base --input reviews.csv --json"});

}  // namespace
}  // namespace textlite::cli
