#include "binding/keywords.h"
#include "binding/module.h"
#include "binding/pool.h"
#include "binding/rows.h"
#include "cli/input_flags.h"
#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "tools/evaluate/examples.h"
#include "tools/io/image_file.h"
#include "tools/jobs/evaluation.h"
#include "tools/jobs/tokenization.h"

namespace textlite::python {
namespace {

struct LoadedModel {
  std::string name;
  /// Kept for pickling.
  Bytes file;
  ModelOptions options;
  Model model;
};

LoadedModel load_model(const Keywords& keywords) {
  const ModelSource source = keywords.model();
  ModelOptions options;
  cli::Flags flags;
  cli::add_model_flags(flags, options);
  keywords.fill(flags);
  std::optional<LoadedModel> loaded;
  run_without_gil([&](Reporter& /*reporter*/) {
    const Bytes file = source.read();
    loaded = {source.name, file, options,
              in_context(source.name, [&] { return Model::from_bytes(file, options); })};
  });
  return std::move(loaded).value();
}

nb::object port_tuple(const Port& port) {
  const Tensor& tensor = port.tensor;
  const bool is_quantized = tensor.quantization.present();
  return nb::make_tuple(to_str(port.name), to_str(name_of(tensor.type)),
                        to_list(tensor.signature.value_or(tensor.shape), std::identity()),
                        is_quantized ? tensor.quantization.scale() : 0,
                        is_quantized ? tensor.quantization.zero_point() : 0);
}

std::string_view view_of_bytes(nb::handle value) {
  const auto bytes = nb::cast<nb::bytes>(value);
  return {bytes.c_str(), bytes.size()};
}

TensorValue tensor_from_tuple(const nb::tuple& tuple, DType type) {
  TensorValue tensor{.type = type};
  for (const nb::handle dimension : tuple[0]) tensor.shape.push_back(nb::cast<int64_t>(dimension));
  if (type == DType::String) {
    std::vector<std::string_view> strings;
    for (const nb::handle string : tuple[1]) strings.push_back(view_of_bytes(string));
    tensor.bytes = make_string_tensor(strings);
  } else {
    const std::string_view bytes = view_of_bytes(tuple[1]);
    tensor.bytes.assign(bytes.begin(), bytes.end());
  }
  return tensor;
}

nb::object tensor_tuple(const TensorValue& tensor) {
  const nb::list shape = to_list(tensor.shape, std::identity());
  if (tensor.type != DType::String)
    return nb::make_tuple(shape, nb::bytes(tensor.bytes.data(), tensor.bytes.size()));
  const StringTensor strings(tensor.view());
  nb::list values;
  for (size_t index = 0; index < strings.size(); ++index)
    values.append(nb::bytes(strings[index].data(), strings[index].size()));
  return nb::make_tuple(shape, values);
}

struct PredictKeywords {
  explicit PredictKeywords(const nb::dict& values) {
    cli::Flags flags;
    cli::add_prediction_flags(flags, options, prompt);
    Keywords(values).fill(flags);
  }

  PredictOptions options;
  std::optional<std::string> prompt;
};

class NativeModel {
 public:
  explicit NativeModel(const nb::dict& keywords)
      : loaded_(load_model(Keywords(keywords))), sessions_([this, threads = Keywords(keywords).threads()] {
          return Session(loaded_.model, threads);
        }) {}

  nb::bytes content() const { return nb::bytes(loaded_.file.data(), loaded_.file.size()); }

  nb::object facts() const {
    const Description& model = loaded_.model.description();
    return nb::make_tuple(
        to_str(name_of(model.task())), model.takes_pictures(), to_list(model.labels(), to_str),
        to_list(model.manifest.prompts, [](const Prompt& prompt) { return to_str(prompt.name); }),
        to_list(loaded_.model.file().signatures,
                [](const Signature& signature) { return to_str(signature.key); }),
        to_list(model.inputs, port_tuple), to_list(model.outputs, port_tuple));
  }

  nb::list predict(const nb::list& rows, const nb::dict& values) {
    const PredictKeywords asked(values);
    const std::vector<io::Row> inputs = rows_of(rows);
    std::vector<Prediction> predictions;
    sessions_.use([&](Session& session, Reporter& reporter) {
      const auto keep = [&](const io::Row&, const Example&, Prediction&& prediction) {
        predictions.push_back(std::move(prediction));
      };
      evaluate::predict_rows(session, inputs, asked.prompt, asked.options, reporter, keep);
    });
    const io::Row* row = inputs.data();
    return to_list(predictions, [&](const Prediction& prediction) {
      return prediction_tuple(loaded_.model.task(), *row++, prediction);
    });
  }

  nb::object predict_picture(nb::handle picture, const nb::dict& keywords) {
    const PredictOptions options = PredictKeywords(keywords).options;
    Example example;
    std::optional<std::string> path;
    if (nb::isinstance<nb::tuple>(picture)) {
      TensorValue pixels = tensor_from_tuple(nb::borrow<nb::tuple>(picture), DType::UInt8);
      example.image = {pixels.shape[1], pixels.shape[0], std::move(pixels.bytes)};
    } else {
      path = Keywords::path_of("image", picture);
    }
    Prediction prediction;
    sessions_.use([&](Session& session, Reporter& /*reporter*/) {
      if (path) example.image = io::read_image(*path);
      prediction = session.predict(example, options);
    });
    return prediction_tuple(loaded_.model.task(), {}, prediction);
  }

  nb::list run(const nb::list& inputs) {
    Example example;
    for (const Port& port : loaded_.model.description().inputs) {
      example.tensors.push_back(
          tensor_from_tuple(nb::cast<nb::tuple>(inputs[example.tensors.size()]), port.tensor.type));
    }
    Prediction prediction;
    sessions_.use([&](Session& session, Reporter& /*reporter*/) {
      prediction = session.predict(example, {.raw = true});
    });
    return to_list(prediction.outputs.at(0), tensor_tuple);
  }

  nb::list tokenize(const nb::list& rows) {
    if (!tokenizer_) {
      tokenizer_ = jobs::tokenizer_of_file(
          loaded_.model.file(), loaded_.model.description(),
          {.model = loaded_.name, .mediapipe_tokenizer = loaded_.options.mediapipe_tokenizer});
    }
    return tokenize_rows(*tokenizer_, rows);
  }

  nb::str evaluate(const nb::dict& values) {
    jobs::EvaluationOptions options;
    cli::Flags flags;
    flags.add("--data", options.data, "").value_name("FILE").required();
    cli::add_evaluation_flags(flags, options);
    Keywords(values).fill(flags);
    std::string json;
    sessions_.use([&](Session& session, Reporter& reporter) {
      json = jobs::to_json(jobs::evaluate_model(session, options, reporter));
    });
    return to_str(json);
  }

 private:
  LoadedModel loaded_;
  ForkSafePool<Session> sessions_;
  std::optional<ModelTokenizer> tokenizer_;
};

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<NativeModel>(module, "Model")
      .def(nb::init<const nb::dict&>())
      .def("content", &NativeModel::content)
      .def("facts", &NativeModel::facts)
      .def("predict", &NativeModel::predict)
      .def("predict_picture", &NativeModel::predict_picture)
      .def("run", &NativeModel::run)
      .def("tokenize", &NativeModel::tokenize)
      .def("evaluate", &NativeModel::evaluate);
}

}  // namespace textlite::python
