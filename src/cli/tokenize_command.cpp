#include "cli/input_flags.h"
#include "cli/text_command.h"
#include "tools/io/json_writer.h"
#include "tools/jobs/tokenization.h"

namespace textlite::cli {
namespace {

std::string tokens_json(const ModelTokenizer& tokenizer, const Encoding& text, bool is_pair) {
  io::JsonWriter json;
  json.begin_object().key("ids").array(text.ids).key("tokens").begin_array();
  for (const int32_t id : text.ids) json.value(tokenizer.token(id));
  json.end_array().key("offsets").begin_array();
  for (const TextSpan& offset : text.offsets)
    json.array(std::initializer_list<size_t>{offset.begin, offset.end});
  json.end_array();
  if (is_pair) json.key("type_ids").array(text.type_ids);
  if (text.truncated) json.field("truncated", true);
  return json.end_object().text();
}

class TokenizeCommand final : public TextCommand {
  void declare(Flags& flags) override {
    flags.add("MODEL", options_.model, "A .tflite file, a checkpoint's folder, or a name on the hub")
        .required();
    declare_texts(flags);
    flags.add("--pair", pair_, "The second text of a pair");
    flags.add("--sequence-length", options_.sequence_length,
              "Cut at this many tokens, not at the model's limit");
    add_tokenizer_flag(flags, options_.mediapipe_tokenizer);
    flags.add_json(json_);
    flags.accept_threads();
  }

  void run(Reporter& reporter) override {
    check_texts();
    io::check_typed_text(pair_.value_or(""));
    const ModelTokenizer tokenizer = jobs::load_model_tokenizer(options_, reporter);
    const io::Needs needs{.pair = source_.columns.pair_column.empty() ? io::Need::No : io::Need::Required};
    answer_batches(needs, reporter, [&](std::span<io::Row> rows) {
      for (io::Row& row : rows) {
        if (!row.pair) row.pair = pair_;
        show(tokenizer, row);
      }
    });
  }

  void show(const ModelTokenizer& tokenizer, const io::Row& row) {
    const Encoding text = jobs::tokenize_row(tokenizer, row);
    if (json_) return print_json(row, tokens_json(tokenizer, text, row.pair.has_value()));
    if (has_printed_) print_line("");
    has_printed_ = true;
    Table table({"id", "token", "start", "end"});
    for (size_t i = 0; i < text.size(); ++i) {
      table.add({std::to_string(text.ids[i]), std::string(tokenizer.token(text.ids[i])),
                 std::to_string(text.offsets[i].begin), std::to_string(text.offsets[i].end)});
    }
    table.print();
    if (text.truncated) print_line("(the text was too long for the model, and was cut)");
  }

  jobs::TokenizerOptions options_;
  std::optional<std::string> pair_;
  bool has_printed_ = false;
};

const Registration<TokenizeCommand> kTokenizeCommand(
    {"tokenize", "Show the tokens that a model is given for a text",
     "textlite tokenize sst2.tflite \"A charming and often affecting journey\"\n"
     "textlite tokenize FacebookAI/roberta-base --input reviews.csv --json"});

}  // namespace
}  // namespace textlite::cli
