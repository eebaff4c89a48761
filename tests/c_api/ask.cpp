// Asks a model one thing through the C API, for builds that Python cannot load. It prints a line for each
// label, span, token or number. usage: api_ask MODEL TOP_K [call=describe|tokenize] [prompt=P] [text=T]
// [second=S] [choice=C]... [template=T] [flags=N] [pixels=WIDTH,RGB_FILE] ["tensor=NAME VALUE..."]...
// [index=FILE mode=N [reranker=FILE] [document=ID TITLE TEXT, parted by tabs]...]

#include <textlite/textlite.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <textlite/search.hpp>
#include <vector>

namespace {

/// By name. Each text ends with a NUL.
using Fields = std::map<std::string, std::vector<textlite_text>>;

void check(textlite_error* error) {
  if (error == nullptr) return;
  std::fprintf(stderr, "%s\n", textlite_error_message(error));
  std::exit(1);
}

textlite_error* ask_about_picture(const textlite_model* model, const std::string& field,
                                  const textlite_options& options, textlite_result** result) {
  std::ifstream file(field.substr(field.find(',') + 1), std::ios::binary);
  const std::vector<uint8_t> pixels(std::istreambuf_iterator<char>(file), {});
  const int32_t width = std::stoi(field);
  const textlite_image image{sizeof image, pixels.data(), width,
                             static_cast<int32_t>(pixels.size()) / 3 / width};
  return textlite_classify_images(model, &image, 1, &options, result);
}

/// Each tensor is one row.
textlite_error* run_graph(const textlite_model* model, const std::vector<textlite_text>& fields,
                          textlite_result** result) {
  struct Row {
    std::string name;
    std::vector<float> values;
    int32_t shape[2] = {1, 0};
  };
  std::vector<Row> rows(fields.size());
  std::vector<textlite_tensor> inputs;
  for (Row& row : rows) {
    std::istringstream words(fields[inputs.size()].data);
    words >> row.name;
    row.values.assign(std::istream_iterator<float>(words), {});
    row.shape[1] = static_cast<int32_t>(row.values.size());
    inputs.push_back({sizeof(textlite_tensor), row.name.c_str(), TEXTLITE_FLOAT32, 2, row.shape,
                      row.values.data(), row.values.size() * sizeof(float)});
  }
  return textlite_run(model, inputs.data(), inputs.size(), result);
}

bool is_call(Fields& fields, const std::string& name) {
  return !fields["call"].empty() && fields["call"][0].data == name;
}

textlite_error* ask(const textlite_model* model, Fields& fields, int32_t top_k, textlite_result** result) {
  textlite_options options{.size = sizeof options, .top_k = top_k};
  if (!fields["prompt"].empty()) options.prompt = fields["prompt"][0].data;
  if (!fields["template"].empty()) options.choice_template = fields["template"][0].data;
  if (!fields["flags"].empty()) options.flags = std::stoul(fields["flags"][0].data);
  if (!fields["pixels"].empty()) return ask_about_picture(model, fields["pixels"][0].data, options, result);
  if (!fields["tensor"].empty()) return run_graph(model, fields["tensor"], result);
  const textlite_text* text = fields["text"].data();
  const textlite_text* second = fields["second"].empty() ? nullptr : fields["second"].data();
  const size_t choices = fields["choice"].size();
  const std::string task = textlite_model_task(model);
  if (is_call(fields, "tokenize")) return textlite_tokenize(model, text, second, 1, &options, result);
  if (choices > 0)
    return textlite_choose(model, text, fields["choice"].data(), &choices, 1, &options, result);
  if (task == "language-identification") return textlite_identify_language(model, text, 1, &options, result);
  if (task == "feature-extraction") {
    return second == nullptr ? textlite_embed(model, text, 1, &options, result)
                             : textlite_similarity(model, text, second, 1, &options, result);
  }
  if (task == "token-classification") return textlite_tag(model, text, 1, &options, result);
  if (task == "question-answering") return textlite_answer(model, text, second, 1, &options, result);
  if (task == "fill-mask") return textlite_fill_mask(model, text, 1, &options, result);
  return textlite_classify(model, text, second, 1, &options, result);
}

void describe(const textlite_model* model) {
  std::printf("%s\n", textlite_model_task(model));
  for (size_t index = 0; const char* label = textlite_model_label(model, index); ++index) {
    std::printf("%s\n", label);
  }
}

void print_item(const textlite_result* result, size_t index) {
  if (const textlite_label* label = textlite_result_label(result, 0, index)) {
    std::printf("%.9g\t%s\n", label->score, label->label);
  } else if (const textlite_span* span = textlite_result_span(result, 0, index)) {
    std::printf("%.9g\t%s %zu:%zu\n", span->score, span->label, span->start, span->end);
  } else if (const textlite_token* token = textlite_result_token(result, 0, index)) {
    std::printf("%d %d %d %zu %zu %d ", token->id, token->type_id, token->sequence, token->start, token->end,
                static_cast<int>(textlite_result_truncated(result, 0)));
    for (const uint8_t byte : std::string(token->token)) std::printf("%02x", byte);  // it may be a line break
    std::printf("\n");
  } else if (const textlite_tensor* tensor = textlite_result_tensor(result, index)) {
    for (size_t at = 0; at < tensor->bytes / sizeof(float); ++at) {
      std::printf("%.9g\t%s %zu\n", static_cast<const float*>(tensor->data)[at], tensor->name, at);
    }
  } else {
    std::printf("%.9g\t%zu\n", textlite_result_embedding(result, 0)[index], index);
  }
}

/// Through the C++ wrapper. With documents, it first builds the index and saves it.
void search(const textlite::Model& model, Fields& fields, int32_t top_k) {
  const std::string path = fields["index"][0].data;
  if (!fields["document"].empty()) {
    auto built = textlite::Index::create(model);
    built.add({"gone", "good films"});
    for (const textlite_text field : fields["document"]) {
      std::istringstream parts(field.data);
      textlite::Document document;
      std::getline(std::getline(std::getline(parts, document.id, '\t'), document.title, '\t'), document.text,
                   '\0');
      built.add(document);
    }
    built.remove(built.ids()[0]);
    const std::vector<uint8_t> bytes = built.save_memory();
    textlite::Index::load_memory(model, bytes.data(), bytes.size(), TEXTLITE_BORROW).save(path);
  }
  textlite::SearchOptions options{top_k, std::stoi(fields["mode"][0].data), TEXTLITE_CODE_POINTS};
  if (!fields["reranker"].empty()) options.reranker = textlite::load(fields["reranker"][0].data);
  for (const auto& [id, title, text, start, end, score] :
       textlite::Index::load(model, path).search(fields["text"][0].data, options))
    std::printf("%.9g\t%s|%s|%s|%zu|%zu\n", score, id.c_str(), title.c_str(), text.c_str(), start, end);
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  Fields fields;
  for (int index = 3; index < count; ++index) {
    const char* equals = strchr(arguments[index], '=');
    fields[std::string(arguments[index], equals - arguments[index])].push_back(textlite_text_of(equals + 1));
  }
  textlite_model* model = nullptr;
  check(textlite_load(arguments[1], nullptr, &model));
  if (!fields["index"].empty()) {
    search(textlite::Model(model), fields, std::stoi(arguments[2]));
    return 0;
  }
  textlite_result* result = nullptr;
  if (is_call(fields, "describe")) {
    describe(model);
  } else {
    for (int run = 0; run < 2; ++run) {  // the second run packs the weights
      textlite_result_free(result);
      check(ask(model, fields, std::stoi(arguments[2]), &result));
    }
  }
  for (size_t index = 0; index < textlite_result_count(result, 0); ++index) print_item(result, index);
  for (size_t index = 0; const textlite_span* word = textlite_result_evidence(result, 0, index); ++index)
    std::printf("%.9g\t %zu:%zu\n", word->score, word->start, word->end);
  textlite_result_free(result);
  textlite_model_free(model);
}
