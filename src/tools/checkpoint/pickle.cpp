#include "tools/checkpoint/pickle.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "device/base/error.h"

namespace textlite::pickle {
namespace {

constexpr size_t kMaxValues = 2'000'000;  // a large encoder has about 20,000
constexpr size_t kMaxArguments = 16;
constexpr size_t kMaxAttributes = 64;
constexpr size_t kMaxGlobalName = 200;

/// The binary instructions that describe data, in protocols 2 to 5.
enum PickleOpcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBytes = 'B',
  kShortBytes = 'C',
  kFloat = 'G',
  kInt32 = 'J',
  kUInt8 = 'K',
  kUInt16 = 'M',
  kNone = 'N',
  kPersistentId = 'Q',
  kReduce = 'R',
  kString = 'T',
  kShortString = 'U',
  kUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppendMany = 'e',
  kGet = 'h',
  kLongGet = 'j',
  kPut = 'q',
  kLongPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDictionary = '}',
  kProtocol = 0x80,
  kNewObject = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kTrue = 0x88,
  kFalse = 0x89,
  kLong = 0x8A,
  kShortUnicode = 0x8C,
  kEmptySet = 0x8F,
  kAddToSet = 0x90,
  kFrozenSet = 0x91,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
};

}  // namespace

void fail_as_malformed() {
  fail(ErrorCode::Damaged, "its pickle is cut or malformed; download or copy the file again");
}

const Value* Value::find(std::string_view key) const {
  const Value& dictionary = tag == Tag::Call && state != nullptr ? *state : *this;
  if (dictionary.tag != Tag::Dictionary) return nullptr;
  for (size_t index = 0; index < std::min(dictionary.items.size(), 2 * kMaxAttributes); index += 2) {
    const Value* value = dictionary.items[index + 1];
    if (dictionary.items[index]->text == key && value->tag != Tag::Other) return value;
  }
  return nullptr;
}

const Value& Value::member(std::string_view key, Tag expected) const {
  const Value* value = find(key);
  if (value == nullptr || value->tag != expected) {
    fail(ErrorCode::Damaged, "its pickle lacks \"{}\"; train the model, and save it again", key);
  }
  return *value;
}

const Value& Value::item(size_t index, Tag expected) const {
  if (index >= items.size() || items[index]->tag != expected) fail_as_malformed();
  return *items[index];
}

Shape Value::as_shape() const {
  Shape shape;
  for (size_t axis = 0; axis < items.size(); ++axis) {
    shape.push_back(item(axis, Tag::Integer).integer);
    if (shape[-1] < 0) fail_as_malformed();
  }
  return shape;
}

class Document::Unpickler {
 public:
  Unpickler(Document& document, std::string_view& bytes, Hooks hooks)
      : document_(document), bytes_(bytes), hooks_(hooks) {}

  const Value* run() {
    for (auto code = read<uint8_t>(); code != kStop; code = read<uint8_t>()) {
      count_step();
      execute(code);
    }
    return pop();
  }

 private:
  void count_step() {
    if (++steps_ <= kMaxValues) return;
    fail(ErrorCode::TooLarge, "its pickle is past the limit of {} steps; save the model as safetensors",
         kMaxValues);
  }

  void execute(uint8_t code) {
    switch (code) {
      case kProtocol:
      case kFrame:
        take(code == kFrame ? 8 : 1);
        return;
      case kNone:
        return push({});
      case kFloat:
        return push_float(take(sizeof(double)));
      case kTrue:
      case kFalse:
        return push_integer(code == kTrue);
      case kUInt8:
        return push_integer(read<uint8_t>());
      case kUInt16:
        return push_integer(read<uint16_t>());
      case kInt32:
        return push_integer(read<int32_t>());
      case kLong:
        return push_long(take(read<uint8_t>()));
      case kShortBytes:
      case kShortString:
      case kShortUnicode:
        return push({.tag = Tag::Text, .text = take(read<uint8_t>())});
      case kBytes:
      case kString:
      case kUnicode:
        return push({.tag = Tag::Text, .text = take(read<uint32_t>())});
      case kMark:
        return marks_.push_back(stack_.size());
      case kEmptyTuple:
      case kEmptyList:
      case kEmptySet:
        return push({.tag = Tag::Sequence});
      case kEmptyDictionary:
        return push({.tag = Tag::Dictionary});
      case kTuple:
      case kFrozenSet:
        return push({.tag = Tag::Sequence, .items = pop_many(count_since_mark())});
      case kTuple1:
      case kTuple2:
      case kTuple3:
        return push({.tag = Tag::Sequence, .items = pop_many(code - kTuple1 + 1)});
      case kAppend:
        return extend(Tag::Sequence, 1);
      case kAppendMany:
      case kAddToSet:
        return extend(Tag::Sequence, count_since_mark());
      case kSetItem:
        return extend(Tag::Dictionary, 2);
      case kSetItems:
        return extend(Tag::Dictionary, count_since_mark());
      case kBuild:
        return build();
      case kPut:
        return remember(read<uint8_t>());
      case kLongPut:
        return remember(read<uint32_t>());
      case kMemoize:
        return remember(memo_.size());
      case kGet:
        return recall(read<uint8_t>());
      case kLongGet:
        return recall(read<uint32_t>());
      case kGlobal: {
        const std::string_view module = line();
        return push_global(module, line());
      }
      case kStackGlobal: {
        const std::string_view name = pop()->text;
        return push_global(pop()->text, name);
      }
      case kPersistentId:
        return push({.tag = Tag::Persistent, .items = pop_arguments()});
      case kReduce:
      case kNewObject:
        return reduce();
      default:
        fail(
            ErrorCode::Unsupported,
            "it is no plain pickle, or has the opcode 0x{:02x}, which textlite does not read; save the model "
            "again with save_pretrained",
            code);
    }
  }

  std::string_view take(size_t count) {
    if (count > bytes_.size()) fail_as_malformed();
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T read() {
    return load<T>(take(sizeof(T)).data());
  }

  std::string_view line() {
    const std::string_view text = take(bytes_.find('\n'));
    take(1);
    return text;
  }

  void push(Value value) { stack_.push_back(&document_.values_.emplace_back(std::move(value))); }
  void push_integer(int64_t integer) { push({.tag = Tag::Integer, .integer = integer}); }

  void push_float(std::string_view big_endian) {
    uint64_t bits = 0;
    for (const char byte : big_endian) bits = bits << 8 | static_cast<uint8_t>(byte);
    push({.tag = Tag::Float, .number = std::bit_cast<double>(bits)});
  }

  void push_long(std::string_view digits) {
    if (digits.size() > sizeof(int64_t)) return push({});
    int64_t integer = !digits.empty() && static_cast<int8_t>(digits.back()) < 0 ? -1 : 0;
    std::memcpy(&integer, digits.data(), digits.size());
    push_integer(integer);
  }

  void push_global(std::string_view module, std::string_view name) {
    const std::string& global = document_.names_.emplace_back(
        fmt::format("{}.{}", module.substr(0, kMaxGlobalName), name.substr(0, kMaxGlobalName)));
    if (hooks_.check_global) hooks_.check_global(global);
    push({.tag = Tag::Global, .text = global});
  }

  Value* top() {
    if (stack_.empty()) fail_as_malformed();
    return stack_.back();
  }

  Value* pop() {
    Value* value = top();
    stack_.pop_back();
    return value;
  }

  std::vector<const Value*> pop_many(size_t count) {
    if (count > stack_.size()) fail_as_malformed();
    std::vector<const Value*> values(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::vector<const Value*> pop_arguments() {
    const Value* arguments = pop();
    if (arguments->tag != Tag::Sequence || arguments->items.size() > kMaxArguments) fail_as_malformed();
    return arguments->items;
  }

  size_t count_since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail_as_malformed();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void extend(Tag tag, size_t count) {
    const std::vector<const Value*> items = pop_many(count);
    if (top()->tag != tag || (tag == Tag::Dictionary && count % 2 != 0)) fail_as_malformed();
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void remember(size_t key) { memo_[key] = top(); }

  void recall(size_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail_as_malformed();
    stack_.push_back(found->second);
  }

  void build() {
    const Value* state = pop();
    Value& object = *top();
    object.state = state;
    if (hooks_.payload_size) object.payload = take(hooks_.payload_size(object, bytes_));
  }

  void reduce() {
    Value call{.tag = Tag::Call, .items = pop_arguments()};
    const Value* function = pop();
    if (function->tag != Tag::Global) fail_as_malformed();
    call.text = function->text;
    push(call.text == "collections.OrderedDict" ? ordered_dictionary(call) : std::move(call));
  }

  /// Python 3 fills the dictionary afterwards; Python 2 passes a list of pairs.
  Value ordered_dictionary(const Value& call) {
    Value dictionary{.tag = Tag::Dictionary};
    if (call.items.empty()) return dictionary;
    for (const Value* pair : call.item(0, Tag::Sequence).items) {
      if (pair->items.size() != 2) fail_as_malformed();
      count_step();
      dictionary.items.insert(dictionary.items.end(), pair->items.begin(), pair->items.end());
    }
    return dictionary;
  }

  Document& document_;
  std::string_view& bytes_;
  Hooks hooks_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::map<size_t, Value*> memo_;
  size_t steps_ = 0;
};

Document::Document(std::string_view& bytes, Hooks hooks) { root_ = Unpickler(*this, bytes, hooks).run(); }

}  // namespace textlite::pickle
