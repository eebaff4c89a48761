#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"

namespace textlite::pickle {

enum class Kind {
  Other,       // None, or a number too wide to matter
  Integer,     // `integer`
  Text,        // `text`
  Sequence,    // `items`, of a tuple or a list
  Dictionary,  // `items`: key, value, key, value
  Global,      // `text` is "module.name"
  Call,        // `text` names the function, and `items` are its arguments. It is never called.
  Persistent,  // `items` identify data stored outside the pickle
};

struct Value {
  Kind kind = Kind::Other;
  int64_t integer = 0;
  std::string_view text;
  std::vector<const Value*> items;

  /// Throws unless the item exists and is of this kind.
  const Value& item(size_t index, Kind expected) const;
};

/// A Python pickle, read as inert data. It points into the bytes that it was read from.
class Document {
 public:
  /// Reads one pickle and removes it from the front of `bytes`. Throws for a global that is not `allowed`.
  Document(std::string_view& bytes, FunctionRef<bool(std::string_view global)> allowed);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const Value& root() const { return *root_; }
  const std::deque<Value>& values() const { return values_; }

 private:
  class Machine;
  std::deque<Value> values_;
  std::deque<std::string> names_;
  const Value* root_ = nullptr;
};

}  // namespace textlite::pickle
