#include "tools/checkpoint/setfit_head.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/checkpoint/pickle.h"
#include "tools/checkpoint/torch_file.h"

namespace textlite {
namespace {

using pickle::Tag;
using pickle::Value;

constexpr std::string_view kJoblibArray = "joblib.numpy_pickle.NumpyArrayWrapper";
constexpr size_t kMaxClassName = 1000;
constexpr size_t kMaxHeadClasses = 1 << 16;
/// The logit of a label that training saw always, or never.
constexpr float kCertainLogit = 20;

void check_class_count(uint64_t count) {
  if (count > kMaxHeadClasses) {
    fail(ErrorCode::TooLarge, "it has {} classes, past the limit of {}", count, kMaxHeadClasses);
  }
}

/// A NumPy array. joblib pickles its description, and then writes its elements outside the pickle: padding
/// and raw values, or a whole other pickle if they are objects.
class JoblibArray {
 public:
  explicit JoblibArray(const Value& wrapper) : wrapper_(wrapper) {
    const Value& dtype = wrapper.member("dtype", Tag::Call);
    const std::string_view code = dtype.item(0, Tag::Text).text;  // such as "f8" or "U12"
    uint16_t size = 0;
    if (wrapper.text != kJoblibArray || code.size() < 2 || code.size() > 6 || dtype.state == nullptr) {
      pickle::fail_as_malformed();
    }
    std::from_chars(code.data() + 1, code.data() + code.size(), size);
    if (size == 0 || dtype.state->item(1, Tag::Text).text == ">") {
      fail(ErrorCode::Unsupported, "it has a big-endian array, or one of type {}; save it again", code);
    }
    kind_ = code[0];
    element_size_ = kind_ == 'U' ? size_t{4} * size : size;
    shape_ = wrapper.member("shape", Tag::Sequence).as_shape();
  }

  const Shape& shape() const { return shape_; }

  size_t payload_size(std::string_view rest) const {
    if (kind_ == 'O') {
      const size_t before = rest.size();
      const pickle::Document objects(rest);
      return before - rest.size();
    }
    const uint64_t size = padding(rest) + static_cast<uint64_t>(shape_.count()) * element_size_;
    if (size > rest.size()) pickle::fail_as_malformed();
    return static_cast<size_t>(size);
  }

  /// In row-major order.
  std::vector<double> numbers() const {
    const std::string_view data = elements();
    const bool is_transposed = shape_.rank() == 2 && wrapper_.member("order", Tag::Text).text == "F";
    std::vector<double> values(data.size() / element_size_);
    for (size_t index = 0; index < values.size(); ++index) {
      const size_t stored = is_transposed ? index % shape_[1] * shape_[0] + index / shape_[1] : index;
      values[index] = number_at(data.data() + stored * element_size_);
    }
    return values;
  }

  /// Sets the head's classes to the array's elements.
  void read_classes(SetFitHead& head) const {
    check_class_count(shape_.count());
    if (kind_ == 'O') return read_object_classes(head);
    head.has_named_classes = kind_ == 'U';
    if (kind_ != 'U') {
      for (const double number : numbers()) head.classes.push_back(fmt::format("{}", number));
      return;
    }
    for (std::string_view data = elements(); !data.empty(); data.remove_prefix(element_size_)) {
      std::string& name = head.classes.emplace_back();
      for (size_t offset = 0; offset < element_size_; offset += sizeof(char32_t)) {
        const auto code_point = pickle::load<char32_t>(data.data() + offset);
        if (code_point > 0x10FFFF) pickle::fail_as_malformed();
        if (code_point != 0) utf8::append(name, code_point);
      }
    }
  }

 private:
  /// A byte that counts the others, which joblib has written since version 1.2.
  size_t padding(std::string_view payload) const {
    if (wrapper_.find("numpy_array_alignment_bytes") == nullptr) return 0;
    return 1 + (payload.empty() ? 0 : static_cast<uint8_t>(payload[0]));
  }

  std::string_view elements() const {
    const std::string_view payload = wrapper_.payload;
    if (kind_ == 'O' || payload_size(payload) != payload.size()) pickle::fail_as_malformed();
    return payload.substr(padding(payload));
  }

  double number_at(const char* bytes) const {
    if (kind_ == 'f' && element_size_ == sizeof(double)) return pickle::load<double>(bytes);
    if (kind_ == 'f' && element_size_ == sizeof(float)) return pickle::load<float>(bytes);
    if ((kind_ != 'i' && kind_ != 'u' && kind_ != 'b') || element_size_ > sizeof(int64_t)) {
      fail(ErrorCode::Unsupported, "it has an array of type {}{} in place of numbers; save it again", kind_,
           element_size_);
    }
    int64_t integer = kind_ == 'i' && static_cast<int8_t>(bytes[element_size_ - 1]) < 0 ? -1 : 0;
    std::memcpy(&integer, bytes, element_size_);
    return static_cast<double>(integer);
  }

  /// The array's state is (version, shape, dtype, order, elements).
  void read_object_classes(SetFitHead& head) const {
    std::string_view bytes = wrapper_.payload;
    const pickle::Document array(bytes);
    if (array.root().state == nullptr) pickle::fail_as_malformed();
    const Value& objects = array.root().state->item(4, Tag::Sequence);
    check_class_count(objects.items.size());
    for (const Value* object : objects.items) {
      head.has_named_classes = object->tag == Tag::Text;
      if ((object->tag != Tag::Text && object->tag != Tag::Integer) || object->text.size() > kMaxClassName) {
        fail(ErrorCode::Unsupported, "its classes are neither names nor integers; train it on either");
      }
      head.classes.push_back(head.has_named_classes ? std::string(object->text)
                                                    : std::to_string(object->integer));
    }
  }

  const Value& wrapper_;
  char kind_ = 0;
  size_t element_size_ = 0;
  Shape shape_;
};

JoblibArray array_member(const Value& object, std::string_view name) {
  return JoblibArray(object.member(name, Tag::Call));
}

std::string_view text_member(const Value& object, std::string_view name) {
  const Value* value = object.find(name);
  return value == nullptr ? std::string_view() : value->text;
}

double number_member(const Value& object, std::string_view name) {
  const Value* value = object.find(name);
  if (value == nullptr) return 0;
  return value->tag == Tag::Integer ? static_cast<double>(value->integer)
                                    : object.member(name, Tag::Float).number;
}

/// scikit-learn has moved its classes between modules.
bool is_sklearn_class(std::string_view global, std::string_view name) {
  return global.starts_with("sklearn.") && global.substr(global.rfind('.') + 1) == name;
}

[[noreturn]] void refuse_head_class(std::string_view global) {
  fail(ErrorCode::Unsupported,
       "its head is a {:.200}; textlite exports LogisticRegression, alone or in a OneVsRestClassifier or a "
       "MultiOutputClassifier, and SetFitHead; train one of those",
       global);
}

/// Adds the model's rows of coefficients to the head.
void append_logistic_regression(const Value& model, double scale, SetFitHead& head) {
  if (!is_sklearn_class(model.text, "LogisticRegression")) refuse_head_class(model.text);
  const JoblibArray coefficients = array_member(model, "coef_");
  const Shape& shape = coefficients.shape();
  if (shape.rank() != 2 || shape.count() == 0 || (head.width != 0 && head.width != shape[1])) {
    pickle::fail_as_malformed();
  }
  head.width = shape[1];
  for (const double value : coefficients.numbers()) head.weights.push_back(static_cast<float>(scale * value));
  // Without an intercept, liblinear stores a plain 0.
  const std::vector<double> intercepts = number_member(model, "fit_intercept") == 0
                                             ? std::vector<double>(shape[0])
                                             : array_member(model, "intercept_").numbers();
  if (intercepts.size() != static_cast<size_t>(shape[0])) pickle::fail_as_malformed();
  for (const double value : intercepts) head.biases.push_back(static_cast<float>(scale * value));
}

/// Of a two-class model. Before scikit-learn 1.8, a multinomial one stored half of its logit.
double binary_logit_scale(const Value& model) {
  return text_member(model, "multi_class") == "multinomial" ? 2 : 1;
}

/// The softmax of (0, z) is (1 - sigmoid(z), sigmoid(z)).
void add_negative_class(SetFitHead& head) {
  head.weights.insert(head.weights.begin(), head.width, 0);
  head.biases.insert(head.biases.begin(), 0);
  head.link = SetFitHead::Link::Softmax;
}

SetFitHead logistic_head(const Value& model) {
  SetFitHead head;
  array_member(model, "classes_").read_classes(head);
  const bool is_binary = head.classes.size() == 2;
  append_logistic_regression(model, is_binary ? binary_logit_scale(model) : 1, head);
  // Versions of scikit-learn that have `multi_class` may have trained one model for each class.
  const std::string_view scheme = text_member(model, "multi_class");
  const std::string_view solver = text_member(model, "solver");
  if (scheme == "ovr" || (solver == "liblinear" && scheme != "multinomial") ||
      (solver == "newton-cholesky" && scheme == "auto")) {
    head.link = SetFitHead::Link::NormalizedSigmoid;
  }
  if (is_binary) add_negative_class(head);
  return head;
}

/// A two-class model for each label.
SetFitHead head_of_estimators(const Value& model, size_t file_size) {
  SetFitHead head{.link = SetFitHead::Link::Sigmoid};
  const std::vector<const Value*>& estimators = model.member("estimators_", Tag::Sequence).items;
  const double width = number_member(model, "n_features_in_");
  if (width < 1) pickle::fail_as_malformed();
  // Constant estimators, and those that the pickle repeats, take more room here than in the file.
  if (width * static_cast<double>(estimators.size()) > 16.0 * static_cast<double>(file_size)) {
    fail(ErrorCode::TooLarge, "it unpacks to far more than its size; train the head again");
  }
  head.width = static_cast<int32_t>(std::min<double>(width, INT32_MAX));
  for (const Value* estimator : estimators) {
    if (is_sklearn_class(estimator->text, "_ConstantPredictor")) {
      const JoblibArray constant = array_member(*estimator, "y_");
      if (constant.shape().count() != 1) pickle::fail_as_malformed();
      head.weights.resize(head.weights.size() + head.width);
      head.biases.push_back(constant.numbers()[0] == 0 ? -kCertainLogit : kCertainLogit);
      continue;
    }
    const size_t before = head.biases.size();
    append_logistic_regression(*estimator, binary_logit_scale(*estimator), head);
    if (head.biases.size() != before + 1) {
      fail(ErrorCode::Unsupported,
           "an output of its head has more than two classes; train on labels of 0 and 1");
    }
  }
  const Value* binarizer = model.find("label_binarizer_");
  if (binarizer != nullptr && !text_member(*binarizer, "y_type_").starts_with("multilabel")) {
    array_member(model, "classes_").read_classes(head);
    head.link = SetFitHead::Link::NormalizedSigmoid;
    if (estimators.size() == 1) add_negative_class(head);
  }
  return head;
}

SetFitHead torch_head(const Value& module) {
  const Value& parameters = module.member("_modules", Tag::Dictionary)
                                .member("linear", Tag::Call)
                                .member("_parameters", Tag::Dictionary);
  const double temperature = number_member(module, "temperature") + number_member(module, "eps");
  const auto tempered = [&](const Weight& weight) {
    std::vector<float> values = weight.floats();
    for (float& value : values) value = static_cast<float>(value / temperature);
    return values;
  };
  const Weight matrix = read_pickled_parameter(parameters.member("weight", Tag::Call));
  if (matrix.shape.rank() != 2 || matrix.data.empty() || !(temperature > 0)) pickle::fail_as_malformed();
  const Value* bias = parameters.find("bias");
  return {.link = number_member(module, "multitarget") != 0 ? SetFitHead::Link::Sigmoid
                                                            : SetFitHead::Link::Softmax,
          .width = matrix.shape[1],
          .weights = tempered(matrix),
          .biases = bias != nullptr ? tempered(read_pickled_parameter(*bias))
                                    : std::vector<float>(matrix.shape[0])};
}

bool is_torch_head(std::string_view global) { return global == "setfit.modeling.SetFitHead"; }

bool has_estimators(std::string_view global) {
  return is_sklearn_class(global, "OneVsRestClassifier") || is_sklearn_class(global, "MultiOutputClassifier");
}

/// Whether there is a model card, and it is not one of those that SetFit writes.
bool card_rules_out_setfit(const Checkpoint& checkpoint) {
  try {
    return utf8::fold_case(checkpoint.read("README.md").text()).find("setfit") == std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

/// sentence-transformers never asks for the head, so without the hub its cache tells only by the model card.
bool has_setfit_head(const Checkpoint& checkpoint) {
  try {
    return checkpoint.has(kSetFitHeadFile);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Io || !card_rules_out_setfit(checkpoint)) throw;
    return false;
  }
}

/// SetFit takes a class that is a number as an index into its list of labels.
void name_classes(SetFitHead& head, const Config& listed) {
  const std::vector<Config> names = listed.items();
  if (head.has_named_classes || names.empty()) return;
  for (std::string& label : head.classes) {
    size_t index = names.size();
    std::from_chars(label.data(), label.data() + label.size(), index);
    if (index >= names.size())
      refuse(listed, fmt::format("the head has a class {}, which this lacks", label));
    label = names[index].as_label();
  }
}

}  // namespace

SetFitHead read_setfit_head(const Bytes& file) {
  // The head's own class comes first. The rest are inert, and may be anything that its settings hold.
  bool is_first = true;
  const auto check_global = [&](std::string_view global) {
    const bool is_known =
        is_torch_head(global) || has_estimators(global) || is_sklearn_class(global, "LogisticRegression");
    if (is_first && !is_known) refuse_head_class(global);
    is_first = false;
  };
  const auto payload_size = [](const Value& object, std::string_view rest) {
    return object.text == kJoblibArray ? JoblibArray(object).payload_size(rest) : 0;
  };
  std::string_view bytes = file.text();
  const pickle::Document document(bytes, {check_global, payload_size});
  const Value& model = document.root();

  SetFitHead head = is_torch_head(model.text)    ? torch_head(model)
                    : has_estimators(model.text) ? head_of_estimators(model, file.size())
                                                 : logistic_head(model);
  check_class_count(head.biases.size());
  if (head.classes.empty()) {
    for (size_t index = 0; index < head.biases.size(); ++index) head.classes.push_back(std::to_string(index));
  }
  const auto is_invalid = [](const std::string& name) { return utf8::find_invalid(name) < name.size(); };
  if (head.weights.empty() || head.classes.size() != head.biases.size() ||
      head.weights.size() != uint64_t{head.biases.size()} * head.width ||
      std::ranges::any_of(head.classes, is_invalid)) {
    pickle::fail_as_malformed();
  }
  return head;
}

std::optional<SetFitHead> find_setfit_head(const Checkpoint& checkpoint) {
  if (!has_setfit_head(checkpoint)) return std::nullopt;
  const Config config = checkpoint.config_or_empty(kSetFitConfigFile);
  refuse_unknown_keys(config, {"labels", "normalize_embeddings"});
  const Bytes file = checkpoint.read(kSetFitHeadFile);
  SetFitHead head = in_context(checkpoint.path(kSetFitHeadFile), [&] { return read_setfit_head(file); });
  if (const std::optional<Config> labels = config.find("labels")) name_classes(head, *labels);
  head.normalizes_embedding = config.flag("normalize_embeddings", false);
  return head;
}

}  // namespace textlite
