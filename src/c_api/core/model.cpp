#include "c_api/core/model.h"

#include <algorithm>

#include "c_api/support/arguments.h"
#include "device/graph/string_tensor.h"

namespace textlite::c_api {
namespace {

constexpr uint32_t kModelFlags = TEXTLITE_BORROW | TEXTLITE_MEDIAPIPE_TOKENIZER;

int thread_count(int32_t asked) {
  return ThreadPool(asked == TEXTLITE_ALL ? 0 : asked == 0 ? 1 : asked).threads();
}

/// A port's name, type and quantization, with a shape and no data.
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

Shape shape_of_input(const textlite_tensor& given) {
  if (given.rank < 0 || given.rank > kMaxRank) {
    fail(ErrorCode::BadInput, "its rank is {}; it must be from 0 to {}", given.rank, kMaxRank);
  }
  const Shape shape(array_of(given.shape, given.rank, "its shape"));
  if (std::any_of(shape.begin(), shape.end(), [](int32_t dimension) { return dimension < 0; })) {
    fail(ErrorCode::BadInput, "its shape is {}; give the real size of each dimension", shape.to_string());
  }
  return shape;
}

TensorValue value_of_input(const textlite_tensor& given) {
  TensorValue value{static_cast<DType>(given.type), shape_of_input(given)};
  const bool is_string = value.type == DType::String;
  if (static_cast<int32_t>(value.type) != given.type || (!is_string && bits_of(value.type) == 0)) {
    fail(ErrorCode::BadInput, "{} is no type; give one such as TEXTLITE_INT32", given.type);
  }
  const int64_t count = value.shape.count();
  const size_t bytes = is_string ? count * sizeof(textlite_text) : byte_size(value.type, count);
  if (given.bytes != bytes) {
    fail(ErrorCode::BadInput, "{} {} takes {} bytes, not {}", name_of(value.type), value.shape.to_string(),
         bytes, given.bytes);
  }
  if (is_string) {
    std::vector<std::string_view> strings;
    for (const textlite_text text :
         array_of(static_cast<const textlite_text*>(given.data), count, "its data")) {
      strings.push_back(bytes_of(text));
    }
    value.bytes = make_string_tensor(strings);
  } else {
    const auto data = array_of(static_cast<const uint8_t*>(given.data), bytes, "its data");
    value.bytes.assign(data.begin(), data.end());
  }
  return value;
}

[[noreturn]] void fail_for_inputs(const std::vector<Port>& ports, std::string_view fault) {
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "" : ", ") + port.name;
  fail(ErrorCode::BadInput, "{}; give each of these once: {}", fault, names);
}

std::vector<TensorValue> inputs_in_order(const std::vector<Port>& ports, const textlite_tensor* inputs,
                                         size_t count) {
  if (count != ports.size()) {
    fail_for_inputs(ports, fmt::format("the model takes {} inputs, not {}", ports.size(), count));
  }
  std::vector<TensorValue> values(count);
  std::vector<bool> is_given(count);
  for (size_t index = 0; index < count; ++index) {
    const textlite_tensor given = read_sized(inputs, index, "inputs");
    const std::string_view name = string_of(given.name);
    const auto is_named = [&](const Port& port) { return port.name == name; };
    const size_t port = std::find_if(ports.begin(), ports.end(), is_named) - ports.begin();
    if (port == count) fail_for_inputs(ports, fmt::format("the model has no input '{}'", name));
    if (is_given[port]) fail_for_inputs(ports, fmt::format("the input '{}' is given twice", name));
    is_given[port] = true;
    values[port] = in_context(fmt::format("the input '{}'", name), [&] { return value_of_input(given); });
  }
  return values;
}

textlite_tensor output_tensor(const Port& port, TensorValue value, Keeper& kept) {
  textlite_tensor tensor = describe_tensor(port, value.shape, kept);
  if (value.type != DType::String) {
    tensor.bytes = value.bytes.size();
    tensor.data = kept.array(std::move(value.bytes));
    return tensor;
  }
  const StringTensor strings(value.view());
  std::vector<textlite_text> texts;
  for (size_t index = 0; index < strings.size(); ++index) {
    const std::string_view bytes = strings[index];
    std::vector<char> copy(bytes.begin(), bytes.end());
    copy.push_back('\0');
    texts.push_back({kept.array(std::move(copy)), bytes.size()});
  }
  tensor.bytes = texts.size() * sizeof(textlite_text);
  tensor.data = kept.array(std::move(texts));
  return tensor;
}

std::unique_ptr<textlite_result> run_graph(const textlite_model& model, const textlite_tensor* inputs,
                                           size_t count) {
  const Description& description = model.model.description();
  const Example example{.tensors = inputs_in_order(description.inputs, inputs, count)};
  Prediction prediction;
  model.with_session([&](Session& session) { prediction = session.predict(example, {.raw = true}); });

  auto result = std::make_unique<textlite_result>();
  std::vector<textlite_tensor>& outputs = result->inputs.emplace_back().tensors;
  for (TensorValue& value : prediction.outputs.at(0)) {
    outputs.push_back(output_tensor(description.outputs[outputs.size()], std::move(value), result->kept));
  }
  return result;
}

}  // namespace

}  // namespace textlite::c_api

namespace api = textlite::c_api;

textlite_model::textlite_model(textlite::Model loaded, const textlite_load_options& options)
    : model(std::move(loaded)), task(name_of(model.task())), threads_(api::thread_count(options.threads)) {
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

textlite_error* textlite_run(const textlite_model* model, const textlite_tensor* inputs, size_t count,
                             textlite_result** result) {
  return api::hand_over(result, [&] {
    api::require_pointer(model, "model");
    return api::run_graph(*model, inputs, count);
  });
}
