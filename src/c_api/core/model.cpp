#include "c_api/core/model.h"

#include "c_api/support/arguments.h"

namespace textlite::c_api {
namespace {

constexpr uint32_t kModelFlags = TEXTLITE_BORROW | TEXTLITE_MEDIAPIPE_TOKENIZER;

int thread_count(int32_t asked) {
  return ThreadPool(asked == TEXTLITE_ALL ? 0 : asked == 0 ? 1 : asked).threads();
}

std::vector<textlite_tensor> describe_ports(const std::vector<Port>& ports, Keeper& kept) {
  std::vector<textlite_tensor> tensors;
  tensors.reserve(ports.size());
  for (const Port& port : ports) {
    tensors.push_back(describe_tensor(port, port.tensor.signature.value_or(port.tensor.shape), kept));
  }
  return tensors;
}

textlite_error* load_model(const textlite_load_options* options, textlite_model** model,
                           FunctionRef<Model(const ModelOptions&, uint32_t flags)> load) {
  return hand_over(model, [&] {
    const textlite_load_options read = read_load_options(options, kModelFlags);
    const ModelOptions chosen{.mediapipe_tokenizer = (read.flags & TEXTLITE_MEDIAPIPE_TOKENIZER) != 0,
                              .signature = std::string(string_of(read.signature))};
    return std::make_unique<textlite_model>(load(chosen, read.flags), read);
  });
}

}  // namespace

textlite_tensor describe_tensor(const Port& port, const Shape& shape, Keeper& kept) {
  const Quantization& quantization = port.tensor.quantization;
  const bool has_one_scale = quantization.scales.size() == 1;
  return {.name = kept.string(port.name),
          .type = static_cast<int32_t>(port.tensor.type),
          .rank = shape.rank(),
          .shape = kept.array(std::vector<int32_t>(shape.begin(), shape.end())),
          .scale = has_one_scale ? quantization.scale() : 0,
          .zero_point = has_one_scale ? quantization.zero_point() : 0};
}

}  // namespace textlite::c_api

namespace api = textlite::c_api;

textlite_model::textlite_model(textlite::Model loaded, const textlite_load_options& options)
    : model(std::move(loaded)),
      task(name_of(model.task())),
      threads_(api::thread_count(options.threads)),
      as_mediapipe_((options.flags & TEXTLITE_MEDIAPIPE_TOKENIZER) != 0) {
  const textlite::Description& description = model.description();
  for (const std::string& label : description.labels()) labels.push_back(api::as_valid_utf8(label));
  for (const auto& prompt : description.manifest.prompts) prompts.push_back(api::as_valid_utf8(prompt.name));
  for (const auto& signature : model.file().signatures)
    signatures.push_back(api::as_valid_utf8(signature.key));
  inputs = api::describe_ports(description.inputs, kept_);
  outputs = api::describe_ports(description.outputs, kept_);
}

void textlite_model::with_session(textlite::FunctionRef<void(textlite::Session&)> use) const {
  const auto make = [&] { return textlite::Session(model, threads_); };
  sessions_.lend("", make, use);
}

const textlite::ModelTokenizer& textlite_model::tokenizer() const {
  const std::lock_guard lock(tokenizer_mutex_);
  if (!tokenizer_)
    tokenizer_ = textlite::ModelTokenizer::find(model.file(), model.description(), as_mediapipe_);
  if (!tokenizer_)
    throw api::WrongTask("the model holds no tokenizer; `textlite inspect` shows what it takes");
  return *tokenizer_;
}

textlite_error* textlite_load(const char* path, const textlite_load_options* options,
                              textlite_model** model) {
  return api::load_model(options, model, [&](const textlite::ModelOptions& chosen, uint32_t /*flags*/) {
    api::require_pointer(path, "path");
    return textlite::Model::load(path, chosen);
  });
}

textlite_error* textlite_load_memory(const void* data, size_t bytes, const textlite_load_options* options,
                                     textlite_model** model) {
  return api::load_model(options, model, [&](const textlite::ModelOptions& chosen, uint32_t flags) {
    return textlite::Model::from_bytes(api::bytes_in_memory(data, bytes, flags), chosen);
  });
}

textlite_error* textlite_load_descriptor(int descriptor, int64_t offset, int64_t length,
                                         const textlite_load_options* options, textlite_model** model) {
  return api::load_model(options, model, [&](const textlite::ModelOptions& chosen, uint32_t /*flags*/) {
    return textlite::Model::from_bytes(api::bytes_at_descriptor(descriptor, offset, length), chosen);
  });
}

void textlite_model_free(textlite_model* model) { delete model; }

const char* textlite_model_task(const textlite_model* model) { return model ? model->task.c_str() : nullptr; }

const char* textlite_model_label(const textlite_model* model, size_t index) {
  return model ? api::string_at(model->labels, index) : nullptr;
}

const char* textlite_model_prompt(const textlite_model* model, size_t index) {
  return model ? api::string_at(model->prompts, index) : nullptr;
}

const char* textlite_model_signature(const textlite_model* model, size_t index) {
  return model ? api::string_at(model->signatures, index) : nullptr;
}

const textlite_tensor* textlite_model_input(const textlite_model* model, size_t index) {
  return model ? api::item_at(model->inputs, index) : nullptr;
}

const textlite_tensor* textlite_model_output(const textlite_model* model, size_t index) {
  return model ? api::item_at(model->outputs, index) : nullptr;
}
