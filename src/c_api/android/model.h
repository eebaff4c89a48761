#pragma once

#include <textlite/android.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/language/identifier.h"
#include "device/base/worker_pool.h"

/// One of Android's two kinds of model, with scratch memory for each thread that is in a call.
struct textlite_android_model {
  textlite_android_model(const textlite::Bytes& file, uint32_t flags);

  /// These throw for null, and for a model of the other kind.
  static const textlite::android::LangIdModel& identifier_of(const textlite_android_model* model);
  static const textlite::android::Annotator& annotator_of(const textlite_android_model* model);

  std::optional<textlite::android::LangIdModel> identifier;
  std::optional<textlite::android::Annotator> annotator;
  textlite::WorkerPool<textlite::android::LanguageRanking> rankings;
  textlite::WorkerPool<textlite::android::AnnotatorSession> sessions;

  std::vector<std::string> languages;
  /// By role.
  std::array<std::vector<textlite_android_matrix>, TEXTLITE_ANDROID_SOFTMAX_BIAS + 1> matrices;
};
