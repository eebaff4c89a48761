// The C API where the system refuses memory or threads, and on files at awkward addresses.

#include <gtest/gtest.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <textlite/textlite.hpp>
#include <thread>

#ifndef WITHOUT_ANDROID_MODELS
#include <textlite/android.hpp>
#endif

namespace {

/// The allocation with this number fails, counted from 0 when it is set. With `stays_exhausted`, all later
/// ones do too.
std::atomic<int64_t> allocations_left = INT64_MAX;
std::atomic<bool> stays_exhausted = false;

}  // namespace

/// RE2 does not free a half-built pattern when an allocation fails.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() { return "leak:libre2"; }

void* operator new(size_t size) {
  const int64_t left = allocations_left--;
  void* block = left == 0 || (left < 0 && stays_exhausted) ? nullptr : std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new(size_t size, const std::nothrow_t& /*unused*/) noexcept { return std::malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

namespace {

constexpr const char* kFiles = "tests/compatibility/files/";
constexpr const char* kText = "Zoë 😀 met Ada [MASK] in 1843";

std::string path_of(const std::string& name) { return kFiles + name; }

/// Fails allocations of `action` in turn, from the first until it needs no more. Past the first hundred it
/// takes longer steps.
void starve(const std::function<textlite_error*()>& action) {
  int refusals = 0;
  for (int64_t allowed = 0;; allowed += 1 + allowed / 100) {
    stays_exhausted = allowed % 2 == 0;
    allocations_left = allowed;
    textlite_error* error = action();
    const bool was_refused = allocations_left.exchange(INT64_MAX) < 0;
    if (!was_refused) {
      EXPECT_EQ(error, nullptr) << textlite_error_message(error);
      break;
    }
    if (error != nullptr) {
      ASSERT_EQ(textlite_error_code(error), TEXTLITE_NO_MEMORY) << textlite_error_message(error);
      ++refusals;
    }
    textlite_error_free(error);
  }
  EXPECT_GT(refusals, 0);
}

/// The task's function, for models that take one text.
textlite_error* ask(const textlite_model* model, textlite_result** result) {
  const textlite_text text = textlite_text_of(kText);
  const std::string_view task = textlite_model_task(model);
  if (task == "text-classification") return textlite_classify(model, &text, nullptr, 1, nullptr, result);
  if (task == "feature-extraction") return textlite_embed(model, &text, 1, nullptr, result);
  if (task == "token-classification") return textlite_tag(model, &text, 1, nullptr, result);
  if (task == "fill-mask") return textlite_fill_mask(model, &text, 1, nullptr, result);
  if (task == "question-answering") return textlite_answer(model, &text, &text, 1, nullptr, result);
  const size_t one = 1;
  if (task == "multiple-choice") return textlite_choose(model, &text, &text, &one, 1, nullptr, result);
  const textlite_image image{sizeof image, reinterpret_cast<const uint8_t*>(kText), 3, 3};
  return textlite_classify_images(model, &image, 1, nullptr, result);
}

/// Asked twice, since the second run packs the weights.
std::vector<float> numbers_from(const textlite::Model& model) {
  std::vector<float> numbers;
  for (int run = 0; run < 2; ++run) {
    const auto result = textlite::detail::result_of(ask, model.get());
    for (size_t index = 0; index < textlite_result_count(result.get(), 0); ++index) {
      const textlite_label* label = textlite_result_label(result.get(), 0, index);
      const textlite_span* span = textlite_result_span(result.get(), 0, index);
      numbers.push_back(label  ? label->score
                        : span ? span->score
                               : textlite_result_embedding(result.get(), 0)[index]);
    }
  }
  return numbers;
}

TEST(NoMemory, LoadingReportsIt) {
  for (const char* name : {"classifier.tflite", "ngrams_8_bits.tflite", "unigram.tflite"}) {
    const std::string path = path_of(name);
    starve([&] {
      textlite_model* model = nullptr;
      textlite_error* error = textlite_load(path.c_str(), nullptr, &model);
      textlite_model_free(model);
      return error;
    });
  }
}

TEST(NoMemory, ACallReportsItAndTheModelRecovers) {
  for (const char* name :
       {"int8_dynamic.tflite", "tagger.tflite", "ngrams_8_bits.tflite", "byte_level_bpe.tflite"}) {
    const auto model = textlite::load(path_of(name), {.threads = 2});
    starve([&] {
      textlite_result* result = nullptr;
      textlite_error* error = ask(model.get(), &result);
      textlite_result_free(result);
      return error;
    });
    EXPECT_EQ(numbers_from(model), numbers_from(textlite::load(path_of(name)))) << name;
  }
}

TEST(NoThreads, TheCallerDoesTheWork) {
  const std::string path = path_of("classifier.tflite");
  const float expected = textlite::load(path).classify("good")[0].score;
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, SIZE_MAX - (1 << 20));
  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  EXPECT_THROW(std::thread([] {}).join(), std::system_error);
  EXPECT_EQ(textlite::load(path, {.threads = 4}).classify_many({"bad", "good"})[1][0].score, expected);
  pthread_setattr_default_np(&usual);
}

/// An open file that holds a model at `offset`, between other bytes, as an app's package does.
class Package {
 public:
  Package(const std::filesystem::path& model, size_t offset) : file_(std::tmpfile()) {
    std::ifstream source(model, std::ios::binary);
    const std::string bytes =
        std::string(offset, 'x') + std::string(std::istreambuf_iterator<char>(source), {}) + "tail";
    EXPECT_EQ(write(descriptor(), bytes.data(), bytes.size()), bytes.size());
  }
  ~Package() { std::fclose(file_); }
  int descriptor() const { return fileno(file_); }

 private:
  FILE* file_;
};

TEST(Assets, EveryKindOfFileAnswersAlikeAtAnyOffset) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(kFiles)) {
    if (entry.path().extension() != ".tflite") continue;
    const std::vector<float> expected = numbers_from(textlite::load(entry.path()));
    for (const int64_t offset : {4, 4096 + 8, 16384 + 60, 1}) {
      const auto model = textlite::load_descriptor(Package(entry, offset).descriptor(), offset,
                                                   static_cast<int64_t>(entry.file_size()));
      EXPECT_EQ(numbers_from(model), expected) << entry << " at " << offset;
    }
    ++files;
  }
  EXPECT_GT(files, 30);
}

#ifndef WITHOUT_ANDROID_MODELS
TEST(NoMemory, TheAnnotatorReportsIt) {
  const std::string path = path_of("android_annotator_pruned.model");
  starve([&] {
    const textlite_text text = textlite_text_of(kText);
    textlite_android_model* model = nullptr;
    textlite_result* result = nullptr;
    textlite_error* error = textlite_android_load(path.c_str(), nullptr, &model);
    if (error == nullptr) error = textlite_android_annotate(model, &text, 1, nullptr, &result);
    textlite_result_free(result);
    textlite_android_model_free(model);
    return error;
  });
}

TEST(Assets, AndroidsModelsAnswerAlikeAtAnyOffset) {
  const auto at = [](const std::string& path, int64_t offset) {
    const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
    return textlite::android::load_descriptor(Package(path, offset).descriptor(), offset, size);
  };
  const std::string annotator = path_of("android_annotator_pruned.model");
  const std::string languages = path_of("android_languages_int4.model");
  for (const int64_t offset : {4, 4096 + 12, 3}) {
    EXPECT_EQ(at(annotator, offset).annotate(kText).at(0).score,
              at(annotator, 0).annotate(kText).at(0).score);
    EXPECT_EQ(at(languages, offset).identify_language(kText)[0].score,
              at(languages, 0).identify_language(kText)[0].score);
  }
}
#endif

}  // namespace
