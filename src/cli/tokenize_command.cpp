#include "cli/column_flags.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/text_arguments.h"
#include "jobs/json_writer.h"
#include "jobs/tokenization.h"

namespace textlite::cli {
namespace {

void print_tokens_as_json(const jobs::TokenizedText& text) {
  JsonWriter json;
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
  if (!text.type_ids.empty()) json.key("type_ids").array(text.type_ids);
  if (text.truncated) json.field("truncated", true);
  print_line(json.end_object().text());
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

class TokenizeCommand final : public Command, public jobs::TokenizeListener {
  void declare(Flags& flags) override {
    flags.add("MODEL", options_.model, "A .tflite file, a checkpoint's folder, or a name on the hub")
        .required();
    flags.add("TEXT", options_.texts, "The texts");
    flags.add("--input", options_.input, "Read the texts from a data file; - is standard input")
        .value_name("FILE");
    flags.add("--pair", options_.pair, "The second text of a pair");
    flags
        .add("--sequence-length", options_.sequence_length,
             "Cut at this many tokens, not at the model's limit")
        .range(1, 1 << 24);
    flags.add("--tokenizer", tokenizer_, "`mediapipe` gives what an app will see")
        .value_name("NAME")
        .choices({"exact", "mediapipe"});
    flags.add_json(json_);
    flags.accept_threads();
    add_column_flags(flags, options_.columns);
  }

  void run(Reporter& reporter) override {
    check_text_source(options_.texts, options_.input, reporter);
    options_.mediapipe_tokenizer = tokenizer_ == "mediapipe";
    jobs::tokenize_texts(options_, *this, reporter);
  }

  void receive(const jobs::TokenizedText& text) override {
    if (json_) return print_tokens_as_json(text);
    if (has_printed_) print_line("");
    print_tokens_as_table(text);
    has_printed_ = true;
  }

  void pause() override { flush_output(); }

  jobs::TokenizeOptions options_;
  std::string tokenizer_;
  bool json_ = false;
  bool has_printed_ = false;
};

const Registration<TokenizeCommand> kTokenizeCommand(
    {"tokenize", "Show the tokens that a model is given for a text",
     "textlite tokenize sst2.tflite \"A charming and often affecting journey\"\n"
     "textlite tokenize FacebookAI/roberta-base --input reviews.csv --json"});

}  // namespace
}  // namespace textlite::cli
