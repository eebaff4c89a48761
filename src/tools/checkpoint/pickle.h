#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"
#include "device/graph/shape.h"

namespace textlite::pickle {

enum class Tag {
  Other,       // None, or an integer too wide to matter
  Integer,     // `integer`; booleans too
  Float,       // `number`
  Text,        // `text`, of a string or of bytes
  Sequence,    // `items`, of a tuple, a list or a set
  Dictionary,  // `items`: key, value, key, value
  Global,      // `text` is "module.name"
  Call,        // `text` names the function or class, and `items` are its arguments. It is never called.
  Persistent,  // `items` identify data stored outside the pickle
};

struct Value {
  Tag tag = Tag::Other;
  int64_t integer = 0;
  double number = 0;
  std::string_view text;
  std::vector<const Value*> items;
  /// An object's state, which is usually the dictionary of its attributes.
  const Value* state = nullptr;
  /// What followed the object in the file, outside the pickle's own instructions.
  std::string_view payload;

  /// Throws unless the item exists and has this tag.
  const Value& item(size_t index, Tag expected) const;
  /// A dictionary's entry or an object's attribute. Null if it is absent or None.
  const Value* find(std::string_view key) const;
  /// Throws unless that exists and has this tag.
  const Value& member(std::string_view key, Tag expected) const;
  /// Throws unless the items are integers, and none is negative.
  Shape as_shape() const;
};

struct Hooks {
  /// Sees each class and function that the pickle names, and may throw.
  FunctionRef<void(std::string_view global)> check_global;
  /// Sees each object once it has its state, and returns how many of the next bytes are its payload.
  FunctionRef<size_t(const Value& object, std::string_view rest)> payload_size;
};

/// A Python pickle, read as inert data. It points into the bytes that it was read from.
class Document {
 public:
  /// Reads one pickle and removes it from the front of `bytes`.
  explicit Document(std::string_view& bytes, Hooks hooks = {});
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Value& root() const { return *root_; }
  const std::deque<Value>& values() const { return values_; }

 private:
  class Unpickler;
  std::deque<Value> values_;
  std::deque<std::string> names_;
  const Value* root_ = nullptr;
};

/// From bytes that may be unaligned.
template <typename T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

[[noreturn]] void fail_as_malformed();

}  // namespace textlite::pickle
