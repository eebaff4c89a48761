#include "tools/export/reranker.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "device/base/error.h"
#include "tools/export/task_choice.h"

namespace textlite::exporter {
namespace {

constexpr char kTemplateFile[] = "chat_template.jinja";
constexpr char kInstructionName[] = "query";

/// Qwen3-Reranker was trained on this chat, and its first release has it only in its README.
void describe_qwen_chat(Manifest& manifest) {
  manifest.pair_form = {
      "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the "
      "Instruct provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n<|im_start|>user\n"
      "<Instruct>: ",
      "\n<Query>: ", "\n<Document>: ", "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"};
  manifest.prompts = {
      {kInstructionName, "Given a web search query, retrieve relevant passages that answer the query"}};
  manifest.default_prompt = kInstructionName;
}

AnswerTokens qwen_answer_tokens(const TextModel& model) {
  const Config config = model.parts.files.config();
  if (config.text("model_type") != "qwen3" || !model.tokenizer) {
    refuse(
        config.at("architectures"),
        "it has no trained classifier; only a Qwen3 with its tokenizer, or a CrossEncoder with a LogitScore "
        "module, exports as a yes-or-no reranker");
  }
  const auto id_of = [&](std::string_view word) {
    const std::vector<std::string>& tokens = model.tokenizer->spec.tokens;
    const auto found = std::ranges::find(tokens, word);
    if (found == tokens.end())
      fail(ErrorCode::BadInput, "the tokenizer has no token \"{}\", so the model is no yes-or-no reranker",
           word);
    return static_cast<int32_t>(found - tokens.begin());
  };
  return {id_of("yes"), id_of("no")};
}

std::vector<float> row_of(const Weight& table, int32_t id) {
  if (table.shape.rank() != 2 || id >= table.shape[0])
    fail(ErrorCode::Damaged, "the output layer {} has no row for the token {}", table.shape.to_string(), id);
  const size_t bytes = table.data.size() / table.shape[0];
  return Weight{table.type, {table.shape[1]}, table.data.slice(id * bytes, bytes)}.floats();
}

/// The content of the first message with a role.
struct ChatSlot {
  /// 0 for the system message, 1 for the query and 2 for the document.
  size_t place = 0;
  std::string fallback;
};

std::optional<ChatSlot> parse_chat_slot(const std::string& expression) {
  // Here a space stands for any white space, and ' for either quote.
  const auto pattern = [](std::string text) {
    RE2::GlobalReplace(&text, " ", "\\\\s*");
    RE2::GlobalReplace(&text, "'", "[\"']");
    return text;
  };
  const std::string chosen = R"(messages \| selectattr\( 'role' , '(?:eq|equalto|==)' , '(\w+)' \) \| )";
  static const RE2 kMapped(pattern(chosen + R"(map\( attribute = 'content' \) \| first)") +
                           R"re((?:\s*\|\s*default\(\s*"([^"\\]*)"\s*(?:,\s*true\s*)?\))?)re");
  static const RE2 kFirst(pattern(R"(\( )" + chosen + R"(first \)\.content)"));
  std::string role;
  ChatSlot slot;
  if (!RE2::FullMatch(expression, kMapped, &role, &slot.fallback) &&
      !RE2::FullMatch(expression, kFirst, &role))
    return std::nullopt;
  constexpr std::string_view kRoles[] = {"system", "query", "document"};
  slot.place = std::ranges::find(kRoles, role) - kRoles;
  return slot.place < std::size(kRoles) ? std::optional(slot) : std::nullopt;
}

/// Applies Jinja's rules on white space, as transformers sets them.
std::string without_trimmed_space(std::string text) {
  RE2::GlobalReplace(&text, R"(^\x{FEFF})", "");
  RE2::GlobalReplace(&text, "\r\n?", "\n");
  if (text.ends_with('\n')) text.pop_back();
  RE2::GlobalReplace(&text, R"((?m)^[ \t]+(\{[%#]))", "\\1");
  RE2::GlobalReplace(&text, R"(\s*(\{[{%#])-)", "\\1");
  RE2::GlobalReplace(&text, R"(-([}%#]\})\s*|([%#]\})\n)", "\\1\\2");
  return text;
}

}  // namespace

void add_answer_head(TextModel& model, WeightStore& weights) {
  ModelParts& parts = model.parts;
  std::optional<AnswerTokens> tokens = parts.modules.answer_tokens;
  if (!parts.modules.present && model.request.task == Task::TextClassification &&
      is_causal_language_model(parts.files.config())) {
    tokens = qwen_answer_tokens(model);
    describe_qwen_chat(model.manifest);
  }
  if (!tokens) return;
  const Config config = parts.files.config();
  if (!is_causal_language_model(config))
    refuse(config.at("model_type"),
           "textlite implements LogitScore for Llama, Qwen3 and Gemma 3 language models");

  const Weight* table = weights.find("lm_head.weight");
  if (table == nullptr && config.flag("tie_word_embeddings", config.text("model_type") == "gemma3_text"))
    table = weights.find(model.encoder.embeddings.words + ".weight");
  if (table == nullptr)
    fail(ErrorCode::Damaged, "the weight lm_head.weight is missing; save the model again");
  if (const auto cap = config.find("final_logit_softcapping")) refuse(*cap, "textlite does not cap logits");
  std::vector<float> row = row_of(*table, tokens->yes);
  if (tokens->no) std::ranges::transform(row, row_of(*table, *tokens->no), row.begin(), std::minus());
  const Shape shape{1, table->shape[1]};
  weights.set("score.weight", {DType::Float32, shape, Bytes::own(std::move(row))});

  model.encoder.heads.resize(1);
  model.encoder.heads[0].steps[0].skipped_token.reset();
  std::string name = config.at("architectures").items()[0].as_text();
  name.replace(name.rfind("ForCausalLM"), std::string::npos, "ForSequenceClassification");
  parts.amend_config(fmt::format(R"({{"architectures": ["{}"], "problem_type": null}})", name));
  if (model.request.labels.empty())
    parts.files = parts.files.with_config(with_labels(parts.files.config(), {"yes"}));
}

void read_chat_template(const Checkpoint& files, Manifest& manifest) {
  const std::string text = without_trimmed_space(
      files.has(kTemplateFile) ? std::string(files.read(kTemplateFile).text())
                               : files.config("tokenizer_config.json").text("chat_template"));
  const auto refuse_template = [](std::string_view fault) {
    fail(ErrorCode::Unsupported,
         "the chat template {:.200}; textlite implements one that only places the system message, the query "
         "and the document, in that order",
         fault);
  };
  static const RE2 kTag(R"((?s)(.*?)(?:\{\{\s*(.*?)\s*\}\}|\{%\s*(.*?)\s*%\}|\{#.*?#\}))");
  static const RE2 kAssignment(R"((?s)set\s+(\w+)\s*=\s*(.*))");
  std::map<std::string, ChatSlot> variables;
  std::vector<std::string> form(1);
  std::string instruction;
  re2::StringPiece rest(text);
  for (std::string before, shown, statement; RE2::Consume(&rest, kTag, &before, &shown, &statement);) {
    form.back() += before;
    std::string name;
    if (!statement.empty() && !RE2::FullMatch(statement, kAssignment, &name, &shown))
      refuse_template(fmt::format("has {{% {} %}}", statement));
    if (shown.empty()) continue;
    const std::optional<ChatSlot> slot =
        variables.contains(shown) ? variables.at(shown) : parse_chat_slot(shown);
    if (!slot) return refuse_template(fmt::format("has {{{{ {} }}}}", shown));
    if (!name.empty()) {
      variables[name] = *slot;
      continue;
    }
    if (slot->place == 1 && form.size() == 1) {  // the template drops any prompt
      manifest.prompts.clear();
      manifest.default_prompt.clear();
      form.emplace_back();
    }
    if (slot->place + 1 != form.size()) refuse_template("has its messages in another order");
    if (slot->place == 0) instruction = slot->fallback;
    form.emplace_back();
  }
  form.back().append(rest.data(), rest.size());
  if (form.size() != kPairFormParts) refuse_template("lacks the query or the document");
  manifest.pair_form = std::move(form);
  if (!manifest.default_prompt.empty() || instruction.empty()) return;
  manifest.default_prompt = "default";
  manifest.prompts.push_back({manifest.default_prompt, instruction});
}

}  // namespace textlite::exporter
