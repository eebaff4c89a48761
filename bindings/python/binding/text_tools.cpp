#include "android/tools/annotation.h"
#include "binding/keywords.h"
#include "binding/module.h"
#include "binding/pool.h"
#include "binding/rows.h"
#include "cli/input_flags.h"
#include "tools/jobs/language_identification.h"
#include "tools/jobs/tokenization.h"

namespace textlite::python {
namespace {

class NativeTokenizer {
 public:
  explicit NativeTokenizer(const nb::dict& values) {
    const Keywords keywords(values);
    jobs::TokenizerOptions options{keywords.path("model")};
    keywords.read("sequence_length", options.sequence_length);
    cli::Flags flags;
    cli::add_tokenizer_flag(flags, options.mediapipe_tokenizer);
    keywords.fill(flags);
    run_without_gil([&](Reporter& reporter) { tokenizer_ = jobs::load_model_tokenizer(options, reporter); });
  }

  nb::list tokenize(const nb::list& rows) const { return tokenize_rows(tokenizer_, rows); }

 private:
  ModelTokenizer tokenizer_;
};

jobs::LanguageOptions language_options(const Keywords& keywords) {
  jobs::LanguageOptions options{.model = keywords.path("model"), .threads = keywords.threads()};
  keywords.read("languages", options.languages);
  return options;
}

class NativeLanguages {
 public:
  explicit NativeLanguages(const nb::dict& keywords)
      : workers_([options = language_options(Keywords(keywords))] {
          return jobs::LanguageIdentification(options);
        }) {}

  nb::list identify(const nb::list& rows, const nb::dict& keywords) {
    std::optional<size_t> top_k;
    Keywords(keywords).read("top_k", top_k);
    const std::vector<io::Row> inputs = rows_of(rows);
    std::vector<Prediction> predictions;
    workers_.use([&](jobs::LanguageIdentification& worker, Reporter& reporter) {
      worker.identify(inputs, top_k, reporter, [&](const io::Row&, Prediction&& prediction) {
        predictions.push_back(std::move(prediction));
      });
    });
    return to_list(predictions, ranking_tuple);
  }

 private:
  ForkSafePool<jobs::LanguageIdentification> workers_;
};

nb::object annotation_tuple(const android::Annotation& annotation) {
  return nb::make_tuple(to_str(annotation.label), annotation.span.start, annotation.span.end,
                        annotation.score, annotation.priority, to_str(annotation.granularity),
                        to_list(annotation.times, [](const auto& time) { return to_str(time.iso); }));
}

android::AnnotateOptions annotate_options(const Keywords& keywords) {
  android::AnnotateOptions options{.reference_time = keywords.word("reference_time")};
  keywords.read("locales", options.locales);
  keywords.read("time_zone", options.time_zone);
  const std::string question = keywords.word("question");
  if (question == "annotate") return options;
  android::Span& span = (question == "select" ? options.select : options.classify).emplace();
  keywords.read("start", span.start);
  keywords.read("end", span.end);
  return options;
}

class NativeAnnotator {
 public:
  explicit NativeAnnotator(const nb::dict& values) {
    const Keywords keywords(values);
    const ModelSource source = keywords.model();
    bool no_rules = false;
    keywords.read("no_rules", no_rules);
    threads_ = ThreadPool(keywords.threads()).threads();
    run_without_gil([&](Reporter& reporter) {
      file_ = source.read();
      annotator_ = android::load_annotator(file_, source.name, no_rules, reporter);
    });
  }

  nb::bytes content() const { return nb::bytes(file_.data(), file_.size()); }

  nb::list annotate(const nb::list& rows, const nb::dict& keywords) const {
    const std::vector<io::Row> inputs = rows_of(rows);
    android::AnnotateOptions options = annotate_options(Keywords(keywords));
    options.threads = std::clamp<int>(inputs.size(), 1, threads_);
    std::vector<std::vector<android::Annotation>> results;
    run_without_gil([&](Reporter& reporter) {
      android::BatchAnnotator(*annotator_, options)
          .annotate(inputs, reporter, [&](const io::Row&, std::vector<android::Annotation>&& annotations) {
            results.push_back(std::move(annotations));
          });
    });
    return to_list(results, [](const auto& annotations) { return to_list(annotations, annotation_tuple); });
  }

 private:
  Bytes file_;
  std::unique_ptr<const android::Annotator> annotator_;
  int threads_ = 1;
};

}  // namespace

void bind_text_tools(nb::module_& module) {
  nb::class_<NativeTokenizer>(module, "Tokenizer")
      .def(nb::init<const nb::dict&>())
      .def("tokenize", &NativeTokenizer::tokenize);
  nb::class_<NativeLanguages>(module, "Languages")
      .def(nb::init<const nb::dict&>())
      .def("identify", &NativeLanguages::identify);
  nb::class_<NativeAnnotator>(module, "Annotator")
      .def(nb::init<const nb::dict&>())
      .def("content", &NativeAnnotator::content)
      .def("annotate", &NativeAnnotator::annotate);
}

}  // namespace textlite::python
