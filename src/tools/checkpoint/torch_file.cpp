#include "tools/checkpoint/torch_file.h"

#include <zip.h>

#include <cstring>
#include <optional>

#include "device/base/error.h"
#include "tools/checkpoint/pickle.h"

namespace textlite {
namespace {

using pickle::Tag;
using Storages = std::map<std::string, Bytes, std::less<>>;

/// Unpacked entries, and tensors that share a storage, may add up to this many times the file's size.
constexpr uint64_t kMaxTorchGrowth = 16;
constexpr size_t kMaxWeightName = 1000;
constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kRebuildOldTensor = "torch._utils._rebuild_tensor";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";

[[noreturn]] void damaged_torch_file(std::string_view cause) {
  fail(ErrorCode::Damaged, "{}; download or copy the file again", cause);
}

/// Takes `bytes` off what is left of the file's allowance.
void spend_growth(uint64_t& budget, uint64_t bytes) {
  if (bytes > budget) {
    fail(ErrorCode::TooLarge,
         "it unpacks to more than the limit of {} times its size; save the model as safetensors",
         kMaxTorchGrowth);
  }
  budget -= bytes;
}

std::optional<DType> storage_type(std::string_view global) {
  static constexpr std::pair<std::string_view, DType> kStorages[] = {
      {"torch.FloatStorage", DType::Float32},     {"torch.HalfStorage", DType::Float16},
      {"torch.BFloat16Storage", DType::BFloat16}, {"torch.DoubleStorage", DType::Float64},
      {"torch.LongStorage", DType::Int64},        {"torch.IntStorage", DType::Int32},
      {"torch.ShortStorage", DType::Int16},       {"torch.CharStorage", DType::Int8},
      {"torch.ByteStorage", DType::UInt8},        {"torch.BoolStorage", DType::Bool}};
  for (const auto& [name, type] : kStorages) {
    if (name == global) return type;
  }
  return std::nullopt;
}

constexpr auto kAllowOnlyTensors = [](std::string_view global) {
  if (global == "collections.OrderedDict" || global == kRebuildTensor || global == kRebuildOldTensor ||
      global == kRebuildParameter || storage_type(global)) {
    return;
  }
  fail(ErrorCode::Unsupported,
       "its pickle asks for {}, and only tensors are read; if you trust the file, load it in Python and save "
       "it with save_pretrained",
       global);
};

/// A persistent id is ("storage", type, key, device, element count).
struct StorageId {
  explicit StorageId(const pickle::Value& id) : key(id.item(2, Tag::Text).text) {
    const std::optional<DType> found = storage_type(id.item(1, Tag::Global).text);
    if (!found || key.size() > kMaxWeightName) damaged_torch_file("a storage has no type or name");
    type = *found;
  }
  std::string_view key;
  DType type;
};

/// Copies a transposed or otherwise strided view into row-major order.
Bytes gather_strided(const Bytes& storage, size_t element, const Shape& shape, const Shape& strides) {
  std::vector<uint8_t> values(shape.count() * element);
  for (size_t index = 0; index * element < values.size(); ++index) {
    size_t source = 0;
    size_t rest = index;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      source += rest % shape[axis] * strides[axis];
      rest /= shape[axis];
    }
    std::memcpy(&values[index * element], storage.data() + source * element, element);
  }
  return Bytes::own(std::move(values));
}

/// The call's arguments are (storage, offset, shape, strides, ...). Its size comes off `budget`.
Weight rebuild_tensor(const pickle::Value& call, const StorageId& id, const Storages& storages,
                      uint64_t& budget) {
  const auto offset = static_cast<uint64_t>(call.item(1, Tag::Integer).integer);
  const Shape shape = call.item(2, Tag::Sequence).as_shape();
  const Shape strides = call.item(3, Tag::Sequence).as_shape();
  const auto storage = storages.find(id.key);
  if (storage == storages.end() || strides.rank() != shape.rank()) damaged_torch_file("its data is missing");
  if (shape.count() == 0) return {id.type, shape, {}};

  uint64_t extent = 1;
  bool row_major = true;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    extent += static_cast<uint64_t>(shape[axis] - 1) * strides[axis];
    row_major &= shape[axis] == 1 || strides[axis] == shape.count(axis + 1, shape.rank());
  }
  const size_t element = byte_size(id.type, 1);
  const size_t stored = storage->second.size() / element;
  if (offset > stored || extent > stored - offset) damaged_torch_file("it lies outside its storage");
  spend_growth(budget, shape.count() * element);

  const Bytes data = storage->second.slice(offset * element, extent * element);
  return {id.type, shape, row_major ? data : gather_strided(data, element, shape, strides)};
}

Weights rebuild_state(const pickle::Value& state, const Storages& storages, size_t file_size) {
  Weights weights;
  uint64_t budget = kMaxTorchGrowth * file_size;
  for (size_t index = 0; state.tag == Tag::Dictionary && index < state.items.size(); index += 2) {
    const pickle::Value* value = state.items[index + 1];
    if (value->tag != Tag::Call) continue;
    if (value->text == kRebuildParameter) value = &value->item(0, Tag::Call);
    const std::string name(state.item(index, Tag::Text).text.substr(0, kMaxWeightName));
    weights[name] = in_context("weight " + name, [&] {
      return rebuild_tensor(*value, StorageId(value->item(0, Tag::Persistent)), storages, budget);
    });
  }
  if (weights.empty()) {
    fail(ErrorCode::Unsupported, "it is not a dictionary of tensors; save the model with save_pretrained");
  }
  return weights;
}

/// Every entry, by its name below the archive's one top folder.
Storages unzip_torch_file(const Bytes& file) {
  zip_source_t* source = zip_source_buffer_create(file.data(), file.size(), 0, nullptr);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(source, ZIP_RDONLY, nullptr),
                                                         zip_discard);
  if (!archive) {
    zip_source_free(source);
    damaged_torch_file("its zip archive is cut or damaged");
  }
  Storages entries;
  uint64_t budget = kMaxTorchGrowth * file.size();
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t status;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> entry(zip_fopen_index(archive.get(), index, 0),
                                                                  zip_fclose);
    if (!entry || zip_stat_index(archive.get(), index, 0, &status) != 0) {
      damaged_torch_file("an entry of its zip archive cannot be read");
    }
    spend_growth(budget, status.size);
    std::vector<uint8_t> contents(status.size);
    if (zip_fread(entry.get(), contents.data(), status.size) != static_cast<int64_t>(status.size)) {
      damaged_torch_file(fmt::format("its entry {} is damaged", status.name));
    }
    file.release_pages();
    const std::string name = status.name;
    entries[name.substr(name.find('/') + 1)] = Bytes::own(std::move(contents));
  }
  return entries;
}

Weights read_zipped_torch_file(const Bytes& file) {
  Storages entries = unzip_torch_file(file);
  if (entries["byteorder"].text() == "big") {
    fail(ErrorCode::Unsupported, "it is big-endian; save the model as safetensors");
  }
  constexpr std::string_view kFolder = "data/";
  Storages storages;
  for (const auto& [name, contents] : entries) {
    if (name.starts_with(kFolder)) storages[name.substr(kFolder.size())] = contents;
  }
  std::string_view bytes = entries["data.pkl"].text();
  return rebuild_state(pickle::Document(bytes, {kAllowOnlyTensors}).root(), storages, file.size());
}

/// Five pickles (a magic number, a version, the system, the state, the storages' keys), and then each
/// storage as an element count and its elements.
template <typename Rebuild>
auto read_old_torch_file(const Bytes& file, Rebuild rebuild) {
  std::string_view rest = file.text();
  for (int header = 0; header < 3; ++header) const pickle::Document skipped(rest, {kAllowOnlyTensors});
  const pickle::Document state(rest, {kAllowOnlyTensors});
  const pickle::Document keys(rest, {kAllowOnlyTensors});

  std::map<std::string_view, DType> types;
  for (const pickle::Value& value : state.values()) {
    if (value.tag != Tag::Persistent) continue;
    const StorageId id(value);
    types[id.key] = id.type;
  }
  Storages storages;
  for (const pickle::Value* key : keys.root().items) {
    uint64_t count = 0;
    if (!types.contains(key->text) || rest.size() < sizeof count) damaged_torch_file("a storage is missing");
    std::memcpy(&count, rest.data(), sizeof count);
    rest.remove_prefix(sizeof count);
    const size_t element = byte_size(types[key->text], 1);
    if (count > rest.size() / element) damaged_torch_file("it is cut short");
    storages[std::string(key->text)] = file.slice(rest.data(), count * element);
    rest.remove_prefix(count * element);
  }
  return rebuild(state.root(), storages);
}

}  // namespace

Weights read_torch_file(const Bytes& file) {
  if (file.text().starts_with("PK")) return read_zipped_torch_file(file);
  return read_old_torch_file(file, [&](const pickle::Value& state, const Storages& storages) {
    return rebuild_state(state, storages, file.size());
  });
}

Weight read_pickled_parameter(const pickle::Value& parameter) {
  const pickle::Value& tensor = parameter.item(0, Tag::Call);
  // The storage is pickled as a whole file of the older layout.
  const Bytes file = Bytes::copy(tensor.item(0, Tag::Call).item(0, Tag::Text).text);
  return read_old_torch_file(file, [&](const pickle::Value& storage, const Storages& storages) {
    uint64_t budget = file.size();
    return rebuild_tensor(tensor, StorageId(storage), storages, budget);
  });
}

}  // namespace textlite
