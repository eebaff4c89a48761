#include "tools/checkpoint/checkpoint.h"

#include <sys/stat.h>

#include <set>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "tools/checkpoint/safetensors.h"
#include "tools/checkpoint/torch_file.h"
#include "tools/hub/files.h"
#include "tools/hub/hub.h"

namespace textlite {
namespace {

/// Of any file but the weights. The largest tokenizers take about 35 MB.
constexpr size_t kMaxDescriptionBytes = size_t{128} << 20;
constexpr size_t kMaxShards = 1024;

/// S_IFREG, S_IFDIR and so on; 0 where there is nothing.
mode_t kind_of_path(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

class FolderFiles final : public CheckpointFiles {
 public:
  explicit FolderFiles(const std::string& folder) : folder_(folder.ends_with('/') ? folder : folder + '/') {}
  bool has(const std::string& file) override { return kind_of_path(path(file)) == S_IFREG; }
  std::string path(const std::string& file) override { return folder_ + file; }

 private:
  std::string folder_;
};

Bytes map_checked_out(const std::string& path) {
  Bytes bytes = map_file(path);
  if (bytes.text().starts_with("version https://git-lfs")) {
    fail(ErrorCode::BadInput, "{} is only a Git LFS pointer; run `git lfs pull` in its folder", path);
  }
  return bytes;
}

struct WeightFormat {
  const char* file;
  Weights (*read)(const Bytes&);
};

Weights read_weight_file(const Checkpoint& checkpoint, const std::string& file, const WeightFormat& format) {
  const std::string path = checkpoint.path(file);
  const Bytes bytes = map_checked_out(path);
  return in_context(path, [&] { return format.read(bytes); });
}

Weights read_shards(const Checkpoint& checkpoint, const Config& weight_map, const WeightFormat& format) {
  std::set<std::string> shards;
  for (const std::string& name : weight_map.keys()) shards.insert(weight_map.text(name));
  if (shards.size() > kMaxShards) {
    fail(ErrorCode::TooLarge, "{} names {} files, past the limit of {}; save the model in larger shards",
         weight_map.place(), shards.size(), kMaxShards);
  }
  Weights weights;
  for (const std::string& shard : shards) weights.merge(read_weight_file(checkpoint, shard, format));
  return weights;
}

}  // namespace

bool stays_inside(std::string_view name) {
  const std::string enclosed = fmt::format("/{}/", name);
  return enclosed.find("/../") == std::string::npos && enclosed.find("//") == std::string::npos &&
         name.find('\0') == std::string::npos;
}

Checkpoint::Checkpoint(const CheckpointSource& source, Reporter& reporter) : name_(source.name) {
  const mode_t kind = kind_of_path(name_);
  if (kind == S_IFDIR) {
    files_ = std::make_shared<FolderFiles>(name_);
  } else if (kind != 0) {
    fail(ErrorCode::BadInput, "{} is a file; give the folder that holds config.json, or a hub name", name_);
  } else {
    files_ = open_hub_model(source, reporter);
  }
}

bool Checkpoint::has(const std::string& file) const {
  if (!stays_inside(prefix_ + file)) {
    fail(ErrorCode::Damaged, "{} refers to \"{}\", which is outside its folder; do not trust this model",
         name_, prefix_ + file);
  }
  return files_->has(prefix_ + file);
}

std::string Checkpoint::path(const std::string& file) const {
  if (!has(file)) fail(ErrorCode::BadInput, "{} has no {}{}; {}", name_, prefix_, file, files_->advice());
  return files_->path(prefix_ + file);
}

Bytes Checkpoint::read(const std::string& file) const {
  Bytes bytes = map_checked_out(path(file));
  if (bytes.size() > kMaxDescriptionBytes) {
    fail(ErrorCode::TooLarge, "{} has {} bytes, past the limit of {} MiB; check that it is the right file",
         path(file), bytes.size(), kMaxDescriptionBytes >> 20);
  }
  return bytes;
}

Config Checkpoint::config(const std::string& file) const {
  return Config::parse(read(file).text(),
                       fmt::format("{}{}{}{}", name_, name_.ends_with('/') ? "" : "/", prefix_, file));
}

Weights Checkpoint::weights() const {
  for (const WeightFormat& format : {WeightFormat{"model.safetensors", read_safetensors},
                                     WeightFormat{"pytorch_model.bin", read_torch_file}}) {
    if (has(format.file)) return read_weight_file(*this, format.file, format);
    const std::string index = fmt::format("{}.index.json", format.file);
    if (has(index)) return read_shards(*this, config(index).at("weight_map"), format);
  }
  fail(ErrorCode::BadInput, "{0} has no weights ({1}model.safetensors or {1}pytorch_model.bin); {2}", name_,
       prefix_, files_->advice());
}

Checkpoint Checkpoint::subfolder(const std::string& folder) const {
  Checkpoint inner = *this;
  if (!folder.empty() && folder != ".") inner.prefix_ += folder.ends_with('/') ? folder : folder + '/';
  return inner;
}

}  // namespace textlite
