#include "tools/checkpoint/pickle.h"

#include <cstring>
#include <map>

#include "device/base/error.h"

namespace textlite::pickle {
namespace {

constexpr size_t kMaxValues = 2'000'000;  // a large encoder has about 20,000
constexpr size_t kMaxArguments = 16;
constexpr size_t kMaxGlobalName = 200;

/// The binary instructions that describe a dictionary of tensors, in protocols 2 to 5.
enum Instruction : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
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
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kTrue = 0x88,
  kFalse = 0x89,
  kLong = 0x8A,
  kShortUnicode = 0x8C,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
};

[[noreturn]] void malformed() {
  fail(ErrorCode::Damaged, "its pickle is cut or malformed; download or copy the file again");
}

[[noreturn]] void refuse(std::string_view what) {
  fail(ErrorCode::Unsupported,
       "its pickle asks for {}, and only tensors are read; if you trust the file, load it in Python and save "
       "it with save_pretrained",
       what);
}

}  // namespace

const Value& Value::item(size_t index, Kind expected) const {
  if (index >= items.size() || items[index]->kind != expected) malformed();
  return *items[index];
}

class Document::Machine {
 public:
  Machine(Document& document, std::string_view& bytes, FunctionRef<bool(std::string_view)> allowed)
      : document_(document), bytes_(bytes), allowed_(allowed) {}

  const Value* run() {
    for (auto code = read<uint8_t>(); code != kStop; code = read<uint8_t>()) {
      count_step();
      if (!read_scalar(code) && !read_container(code) && !read_reference(code)) {
        refuse(fmt::format("instruction 0x{:02x}", code));
      }
    }
    return pop();
  }

 private:
  void count_step() {
    if (++steps_ <= kMaxValues) return;
    fail(ErrorCode::TooLarge, "its pickle is past the limit of {} steps; save the model as safetensors",
         kMaxValues);
  }

  bool read_scalar(uint8_t code) {
    switch (code) {
      case kProtocol:
        take(1);
        break;
      case kFrame:
        take(8);
        break;
      case kNone:
        push({});
        break;
      case kFloat:
        take(8), push({});
        break;
      case kTrue:
        push_integer(1);
        break;
      case kFalse:
        push_integer(0);
        break;
      case kUInt8:
        push_integer(read<uint8_t>());
        break;
      case kUInt16:
        push_integer(read<uint16_t>());
        break;
      case kInt32:
        push_integer(read<int32_t>());
        break;
      case kLong:
        push_long(take(read<uint8_t>()));
        break;
      case kShortString:
      case kShortUnicode:
        push({.kind = Kind::Text, .text = take(read<uint8_t>())});
        break;
      case kString:
      case kUnicode:
        push({.kind = Kind::Text, .text = take(read<uint32_t>())});
        break;
      default:
        return false;
    }
    return true;
  }

  bool read_container(uint8_t code) {
    switch (code) {
      case kMark:
        marks_.push_back(stack_.size());
        break;
      case kEmptyTuple:
      case kEmptyList:
        push({.kind = Kind::Sequence});
        break;
      case kEmptyDictionary:
        push({.kind = Kind::Dictionary});
        break;
      case kTuple:
        push({.kind = Kind::Sequence, .items = pop_many(count_since_mark())});
        break;
      case kTuple1:
      case kTuple2:
      case kTuple3:
        push({.kind = Kind::Sequence, .items = pop_many(code - kTuple1 + 1)});
        break;
      case kAppend:
        extend(Kind::Sequence, 1);
        break;
      case kAppendMany:
        extend(Kind::Sequence, count_since_mark());
        break;
      case kSetItem:
        extend(Kind::Dictionary, 2);
        break;
      case kSetItems:
        extend(Kind::Dictionary, count_since_mark());
        break;
      case kBuild:
        pop();
        break;  // a state dictionary's attributes hold only version numbers
      default:
        return false;
    }
    return true;
  }

  bool read_reference(uint8_t code) {
    switch (code) {
      case kPut:
        remember(read<uint8_t>());
        break;
      case kLongPut:
        remember(read<uint32_t>());
        break;
      case kMemoize:
        remember(memo_.size());
        break;
      case kGet:
        recall(read<uint8_t>());
        break;
      case kLongGet:
        recall(read<uint32_t>());
        break;
      case kGlobal: {
        const std::string_view module = line();
        push_global(module, line());
        break;
      }
      case kStackGlobal: {
        const std::string_view name = pop()->text;
        push_global(pop()->text, name);
        break;
      }
      case kPersistentId:
        push({.kind = Kind::Persistent, .items = pop_arguments()});
        break;
      case kReduce:
        reduce();
        break;
      default:
        return false;
    }
    return true;
  }

  std::string_view take(size_t count) {
    if (count > bytes_.size()) malformed();
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view line() {
    const std::string_view text = take(bytes_.find('\n'));
    take(1);
    return text;
  }

  void push(Value value) { stack_.push_back(&document_.values_.emplace_back(std::move(value))); }
  void push_integer(int64_t integer) { push({.kind = Kind::Integer, .integer = integer}); }

  void push_long(std::string_view digits) {
    if (digits.size() > sizeof(int64_t)) return push({});
    int64_t integer = !digits.empty() && static_cast<int8_t>(digits.back()) < 0 ? -1 : 0;
    std::memcpy(&integer, digits.data(), digits.size());
    push_integer(integer);
  }

  void push_global(std::string_view module, std::string_view name) {
    const std::string& global = document_.names_.emplace_back(
        fmt::format("{}.{}", module.substr(0, kMaxGlobalName), name.substr(0, kMaxGlobalName)));
    if (!allowed_(global)) refuse(global);
    push({.kind = Kind::Global, .text = global});
  }

  Value* top() {
    if (stack_.empty()) malformed();
    return stack_.back();
  }

  Value* pop() {
    Value* value = top();
    stack_.pop_back();
    return value;
  }

  std::vector<const Value*> pop_many(size_t count) {
    if (count > stack_.size()) malformed();
    std::vector<const Value*> values(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::vector<const Value*> pop_arguments() {
    const Value* arguments = pop();
    if (arguments->kind != Kind::Sequence || arguments->items.size() > kMaxArguments) malformed();
    return arguments->items;
  }

  size_t count_since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) malformed();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void extend(Kind kind, size_t count) {
    const std::vector<const Value*> items = pop_many(count);
    if (top()->kind != kind || (kind == Kind::Dictionary && count % 2 != 0)) malformed();
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void remember(size_t key) { memo_[key] = top(); }

  void recall(size_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) malformed();
    stack_.push_back(found->second);
  }

  void reduce() {
    Value call{.kind = Kind::Call, .items = pop_arguments()};
    const Value* function = pop();
    if (function->kind != Kind::Global) malformed();
    call.text = function->text;
    push(call.text == "collections.OrderedDict" ? ordered_dictionary(call) : std::move(call));
  }

  /// Python 3 fills the dictionary afterwards; Python 2 passes a list of pairs.
  Value ordered_dictionary(const Value& call) {
    Value dictionary{.kind = Kind::Dictionary};
    if (call.items.empty()) return dictionary;
    for (const Value* pair : call.item(0, Kind::Sequence).items) {
      if (pair->items.size() != 2) malformed();
      count_step();
      dictionary.items.insert(dictionary.items.end(), pair->items.begin(), pair->items.end());
    }
    return dictionary;
  }

  Document& document_;
  std::string_view& bytes_;
  FunctionRef<bool(std::string_view)> allowed_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::map<size_t, Value*> memo_;
  size_t steps_ = 0;
};

Document::Document(std::string_view& bytes, FunctionRef<bool(std::string_view)> allowed) {
  root_ = Machine(*this, bytes, allowed).run();
}

}  // namespace textlite::pickle
