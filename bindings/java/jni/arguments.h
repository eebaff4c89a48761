// What Java passes to the native methods, as the C API takes it.
#pragma once

#include <jni.h>
#include <textlite/textlite.h>

#include <memory>
#include <string>
#include <vector>

namespace textlite::jni {

using Result = std::unique_ptr<textlite_result, decltype(&textlite_result_free)>;

inline textlite_model* model_of(jlong handle) {
  return reinterpret_cast<textlite_model*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

// Arrays are copied: pinning one would stall the garbage collector for a whole inference.
inline std::string bytes_of(JNIEnv* env, jbyteArray array) {
  if (array == nullptr) return {};
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, bytes.size(), reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

inline std::vector<jint> ints_of(JNIEnv* env, jintArray array) {
  if (array == nullptr) return {};
  std::vector<jint> ints(env->GetArrayLength(array));
  if (!ints.empty()) env->GetIntArrayRegion(array, 0, ints.size(), ints.data());
  return ints;
}

/// A copy of a byte[][].
class Blocks {
 public:
  Blocks(JNIEnv* env, jobjectArray arrays) {
    const jsize count = arrays == nullptr ? 0 : env->GetArrayLength(arrays);
    copies_.reserve(count);
    views_.reserve(count);
    for (jsize index = 0; index < count; ++index) {
      jobject array = env->GetObjectArrayElement(arrays, index);
      const std::string& copy = copies_.emplace_back(bytes_of(env, static_cast<jbyteArray>(array)));
      views_.push_back({copy.data(), copy.size()});
      env->DeleteLocalRef(array);
    }
  }
  Blocks(const Blocks&) = delete;

  size_t size() const { return views_.size(); }
  const textlite_text* data() const { return views_.empty() ? nullptr : views_.data(); }
  textlite_text operator[](size_t index) const { return views_[index]; }

 private:
  std::vector<std::string> copies_;
  std::vector<textlite_text> views_;
};

}  // namespace textlite::jni
