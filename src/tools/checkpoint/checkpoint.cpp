#include "tools/checkpoint/checkpoint.h"

#include <algorithm>
#include <set>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "tools/checkpoint/torch_file.h"
#include "tools/io/file_system.h"

namespace textlite {
namespace {

/// Of any file but the weights. The largest tokenizers take about 35 MB.
constexpr size_t kMaxDescriptionBytes = size_t{128} << 20;
constexpr size_t kMaxShards = 1024;
constexpr std::string_view kSaveAdvice = "give a model that was saved with save_pretrained";
constexpr char kConfigFile[] = "config.json";

Bytes map_checked_out(const std::string& path) {
  Bytes bytes = map_file(path);
  if (bytes.text().starts_with("version https://git-lfs")) {
    fail(ErrorCode::BadInput, "{} is only a Git LFS pointer; run `git lfs pull` in its folder", path);
  }
  return bytes;
}

Weights read_weight_file(const std::string& path, std::string_view name) {
  const Bytes bytes = map_checked_out(path);
  return in_context(path, [&] {
    return name.ends_with(".safetensors") ? read_safetensors(bytes) : read_torch_file(bytes);
  });
}

Weights read_shards(const Checkpoint& checkpoint, const Config& weight_map) {
  std::set<std::string> shards;
  for (const std::string& name : weight_map.keys()) shards.insert(weight_map.text(name));
  if (shards.size() > kMaxShards) {
    fail(ErrorCode::TooLarge, "{} names {} files, past the limit of {}; save the model in larger shards",
         weight_map.place(), shards.size(), kMaxShards);
  }
  Weights weights;
  for (const std::string& shard : shards) weights.merge(read_weight_file(checkpoint.path(shard), shard));
  return weights;
}

}  // namespace

Checkpoint::Checkpoint(const CheckpointSource& source, Reporter& reporter)
    : name_(source.name), cache_dir_(source.cache_dir) {
  const io::PathKind kind = io::kind_of(name_);
  if (kind == io::PathKind::Folder) return;
  if (kind != io::PathKind::Absent) {
    fail(ErrorCode::BadInput, "{} is a file; give the folder that holds config.json, or a hub name", name_);
  }
  hub_ = open_hub_model(source, reporter);
}

std::vector<std::string> Checkpoint::local_entries() const {
  std::error_code no_folder;
  return io::names_in(name_ + '/' + prefix_, no_folder);
}

bool Checkpoint::has(const std::string& file) const {
  if (config_ && file == kConfigFile) return true;
  if (!stays_inside(prefix_ + file)) {
    fail(ErrorCode::Damaged, "{} refers to \"{}\", which is outside its folder; do not trust this model",
         name_, prefix_ + file);
  }
  return hub_ ? hub_->has(prefix_ + file) : io::is_file(place_of(file));
}

std::string Checkpoint::path(const std::string& file) const {
  if (!has(file)) fail(ErrorCode::BadInput, "{} has no {}{}; {}", name_, prefix_, file, kSaveAdvice);
  return hub_ ? hub_->path(prefix_ + file) : place_of(file);
}

Bytes Checkpoint::read(const std::string& file) const {
  if (config_ && file == kConfigFile) return Bytes::copy(config_->to_json());
  Bytes bytes = map_checked_out(path(file));
  if (bytes.size() > kMaxDescriptionBytes) {
    fail(ErrorCode::TooLarge, "{} has {} bytes, past the limit of {} MiB; check that it is the right file",
         path(file), bytes.size(), kMaxDescriptionBytes >> 20);
  }
  return bytes;
}

Config Checkpoint::config(const std::string& file) const {
  if (config_ && file == kConfigFile) return *config_;
  return Config::parse(read(file).text(), place_of(file));
}

std::optional<std::string> Checkpoint::weight_file() const {
  if (const auto named = has(kConfigFile) ? config().find("transformers_weights") : std::nullopt) {
    return named->as_text();
  }
  for (const char* file : {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
                           "pytorch_model.bin.index.json"}) {
    if (has(file)) return file;
  }
  return std::nullopt;
}

Weights Checkpoint::weights() const {
  if (const std::optional<std::string> file = weight_file()) return weights(*file);
  fail(ErrorCode::BadInput, "{0} has no weights ({1}model.safetensors or {1}pytorch_model.bin); {2}", name_,
       prefix_, kSaveAdvice);
}

Weights Checkpoint::weights(const std::string& file) const {
  return file.ends_with(".index.json") ? read_shards(*this, config(file).at("weight_map"))
                                       : read_weight_file(path(file), file);
}

Checkpoint Checkpoint::with_config(Config config) const {
  Checkpoint changed = *this;
  changed.config_ = std::move(config);
  return changed;
}

Checkpoint Checkpoint::subfolder(const std::string& folder) const {
  if (folder.empty() || folder == ".") return *this;
  Checkpoint inner = *this;
  inner.config_.reset();
  inner.prefix_ += folder.ends_with('/') ? folder : folder + '/';
  return inner;
}

}  // namespace textlite
