// Android's language identifier and annotator, loaded and asked.

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/language/identifier.h"
#include "harness.h"

namespace textlite::fuzz {
namespace {

void identify_with(const Bytes& file) {
  const android::LangIdModel identifier(file);
  android::LangIdModel::Scratch scratch;
  touch(identifier.identify(kText, scratch));
  for (const android::LanguageGuess& guess : identifier.rank("a b", scratch)) {
    touch(identifier.languages()[guess.language]);
  }
}

void annotate_with(const Bytes& file) {
  const android::Annotator annotator(file);
  android::AnnotatorSession session(annotator, {.time_zone = "UTC"});
  // The annotator answers only valid UTF-8.
  const std::string text = "😀" + std::string(kText.substr(kText.find(" Ada")));
  for (const android::AnnotatedSpan& entity : session.annotate(text)) touch(entity.label);
  session.select(text, {3, 4});
  session.classify(text, {2, 14});
  session.classify(text, {30, 37});
}

}  // namespace

bool use_android(const Bytes& input) {
  return succeeds([&] { identify_with(input); }) || succeeds([&] { annotate_with(input); });
}

}  // namespace textlite::fuzz
