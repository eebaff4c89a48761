// Every native method returns one byte array, which org.textlite.Reply reads. So the native half never looks
// up a class, and a call crosses JNI a fixed number of times however many results it has.
#pragma once

#include <jni.h>
#include <textlite/textlite.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace textlite::jni {

struct Failure {
  int32_t code;
  std::string message;
};

inline void check(textlite_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<textlite_error, decltype(&textlite_error_free)> owner(error, textlite_error_free);
  throw Failure{textlite_error_code(error), textlite_error_message(error)};
}

/// A status code, and then values in the machine's byte order.
class Reply {
 public:
  explicit Reply(int32_t code) {
    bytes_.reserve(256);
    add_int(code);
  }

  void add_int(int64_t value) { add_value(static_cast<int32_t>(value)); }
  void add_long(int64_t value) { add_value(value); }
  void add_float(float value) { add_value(value); }
  void add_text(std::string_view text) { add_block(text.data(), text.size()); }
  void add_block(const void* data, size_t size) {
    add_int(size);
    append(data, size);
  }

  /// Null if the Java heap is full; OutOfMemoryError is then pending.
  jbyteArray to_java(JNIEnv* env) const {
    const auto size = static_cast<jsize>(bytes_.size());
    jbyteArray array = env->NewByteArray(size);
    if (array != nullptr) {
      env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes_.data()));
    }
    return array;
  }

 private:
  static constexpr size_t kLargestArray = std::numeric_limits<jsize>::max() - 8;

  template <typename Value>
  void add_value(Value value) {
    append(&value, sizeof value);
  }

  void append(const void* data, size_t size) {
    if (size > kLargestArray - bytes_.size()) {
      throw Failure{TEXTLITE_TOO_LARGE, "the results would take over 2 GiB; give fewer inputs in a call"};
    }
    if (size != 0) bytes_.append(static_cast<const char*>(data), size);
  }

  std::string bytes_;
};

/// No exception may unwind into the JVM. Null with nothing pending means that memory ran out.
template <typename Fill>
jbyteArray respond(JNIEnv* env, const Fill& fill) noexcept {
  try {
    try {
      Reply reply(TEXTLITE_OK);
      fill(reply);
      return reply.to_java(env);
    } catch (const Failure& failure) {
      Reply reply(failure.code);
      reply.add_text(failure.message);
      return reply.to_java(env);
    }
  } catch (...) {  // an allocation failed
    return nullptr;
  }
}

}  // namespace textlite::jni
