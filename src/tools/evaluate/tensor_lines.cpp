#include "tools/evaluate/tensor_lines.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "device/tasks/values.h"
#include "tools/io/lines.h"

namespace textlite::evaluate {
namespace {

using JsonElements = std::vector<const nlohmann::json*>;

/// The shape that the first element of each array implies.
Shape nesting_of(const nlohmann::json& value) {
  Shape shape;
  for (const nlohmann::json* level = &value; level->is_array(); level = &level->front()) {
    shape.push_back(static_cast<int64_t>(level->size()));
    if (level->empty()) break;
  }
  return shape;
}

void collect_elements(const nlohmann::json& value, const Shape& shape, int axis, JsonElements& elements) {
  const bool is_leaf = axis == shape.rank();
  if (is_leaf ? value.is_array() : !value.is_array() || std::ssize(value) != shape[axis]) {
    fail(ErrorCode::BadInput, "its rows differ in length; pad them to the shape {}", shape.to_string());
  }
  if (is_leaf) return elements.push_back(&value);
  for (const nlohmann::json& inner : value) collect_elements(inner, shape, axis + 1, elements);
}

/// Leading dimensions of 1 may be left out, and a flat list may stand for the stored shape.
Shape shape_for_port(const Port& port, const Shape& given) {
  const Shape& stored = port.tensor.shape;
  Shape shape;
  while (shape.rank() + given.rank() < stored.rank()) shape.push_back(1);
  for (const int32_t dimension : given) shape.push_back(dimension);

  bool fits = shape.rank() == stored.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis)
    fits = port.is_free(axis) || shape[axis] == stored[axis];
  if (fits) return shape;
  if (given.rank() == 1 && given.count() == stored.count()) return stored;
  fail(ErrorCode::BadInput, "it has the shape {}, but the model takes {}{}", given.to_string(),
       port.tensor.signature.value_or(stored).to_string(),
       port.tensor.signature ? ", where -1 is any size" : "");
}

TensorValue string_tensor_of(const JsonElements& elements, const Shape& shape) {
  std::vector<std::string_view> strings;
  for (const nlohmann::json* element : elements) {
    if (!element->is_string()) fail(ErrorCode::BadInput, "it takes strings, not a {}", element->type_name());
    strings.emplace_back(element->get_ref<const std::string&>());
  }
  return {DType::String, shape, make_string_tensor(strings)};
}

void check_storable(double value, DType type) {
  visit_stored_type(type, [&]<typename Stored>(Stored) {
    if (std::is_floating_point_v<Stored> || type == DType::Float16) return;
    const double lowest = std::numeric_limits<Stored>::lowest();
    const double highest = type == DType::Bool ? 1 : static_cast<double>(std::numeric_limits<Stored>::max());
    if (value != std::trunc(value) || value < lowest || value > highest) {
      fail(ErrorCode::BadInput, "it stores {}, so it takes whole numbers from {} to {}, not {}",
           name_of(type), lowest, highest, value);
    }
  });
}

TensorValue tensor_from_json(const nlohmann::json& value, const Port& port) {
  const Shape given = nesting_of(value);
  JsonElements elements;
  collect_elements(value, given, 0, elements);
  const Shape shape = shape_for_port(port, given);
  if (port.tensor.type == DType::String) return string_tensor_of(elements, shape);

  std::vector<double> numbers;
  for (const nlohmann::json* element : elements) {
    if (!element->is_number() && !element->is_boolean()) {
      fail(ErrorCode::BadInput, "it takes numbers, not a {}", element->type_name());
    }
    numbers.push_back(element->is_boolean() ? static_cast<double>(element->get<bool>())
                                            : element->get<double>());
    check_storable(numbers.back(), port.tensor.type);
  }
  return tensor_of(numbers, shape, {.type = port.tensor.type});
}

std::string input_names(const Description& model) {
  return io::join(model.inputs, ", ", [](const Port& port) { return fmt::format("\"{}\"", port.name); });
}

std::vector<TensorValue> tensors_from_json(const nlohmann::json& object, const Description& model) {
  if (!object.is_object()) {
    fail(ErrorCode::BadInput, "this is not {}; write one JSON object a line, with an array for each of {}",
         object.is_discarded() ? "valid JSON" : "an object", input_names(model));
  }
  std::vector<const nlohmann::json*> values(model.inputs.size());
  for (const auto& item : object.items()) {
    const std::optional<size_t> input = find_port(model.inputs, {item.key()});
    if (!input)
      fail(ErrorCode::BadInput, "the model has no input \"{}\"; it has {}", item.key(), input_names(model));
    values[*input] = &item.value();
  }
  std::vector<TensorValue> tensors;
  for (size_t input = 0; input < values.size(); ++input) {
    const Port& port = model.inputs[input];
    if (values[input] == nullptr) {
      fail(ErrorCode::BadInput, "the input \"{}\" is missing; the model needs {}", port.name,
           input_names(model));
    }
    tensors.push_back(in_context(fmt::format("input \"{}\"", port.name),
                                 [&] { return tensor_from_json(*values[input], port); }));
  }
  return tensors;
}

}  // namespace

void read_tensor_lines(const std::string& path, std::span<const Description> signatures,
                       FunctionRef<void(size_t signature, Example&&)> receive, const std::string* content) {
  io::Lines lines(path, "", content);
  while (const std::string* line = lines.skip_blank()) {
    const std::string place = lines.place();
    // An object that was saved with indentation opens with a line of its own, and fills the file.
    const bool is_indented = io::trim(*line) == "{";
    const auto object = nlohmann::json::parse(is_indented ? lines.rest() : *line, nullptr, false);
    if (!is_indented) lines.drop();
    std::vector<Error> misfits;
    for (size_t signature = 0; signature < signatures.size(); ++signature) {
      Example example{.place = place};
      try {
        example.tensors = tensors_from_json(object, signatures[signature]);
      } catch (const Error& error) {
        misfits.push_back(error);
        continue;
      }
      receive(signature, std::move(example));
    }
    if (misfits.size() == signatures.size()) fail(misfits[0].code(), "{}: {}", place, misfits[0].what());
  }
}

}  // namespace textlite::evaluate
