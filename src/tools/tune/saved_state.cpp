#include "tools/tune/saved_state.h"

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/output_file.h"
#include "tools/io/file_system.h"
#include "tools/tune/tape.h"

namespace textlite::tune {
namespace {

constexpr std::string_view kStateExtension = ".tuning";

}  // namespace

uint64_t hash_of(std::span<const uint8_t> bytes, uint64_t hash) {
  return mixed(hash,
               std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

SavedState::SavedState(std::string folder, uint64_t fingerprint)
    : folder_(std::move(folder)), path_(fmt::format("{}/{:016x}{}", folder_, fingerprint, kStateExtension)) {}

std::optional<Bytes> SavedState::read() const {
  if (folder_.empty() || !path_exists(path_)) return std::nullopt;
  const Bytes file = map_file(path_);
  if (file.size() >= sizeof(uint64_t)) {
    const Bytes contents = file.slice(size_t{0}, file.size() - sizeof(uint64_t));
    if (hash_of(contents.view(), 0) == load_element<uint64_t>(contents.data() + contents.size()))
      return contents;
  }
  fail(ErrorCode::Damaged, "its checksum is wrong");
}

void SavedState::write(FunctionRef<void(WriteBytes)> contents) const {
  if (folder_.empty()) return;
  io::make_folder(folder_);  // if that fails, OutputFile says why
  OutputFile file(path_);
  contents([&](std::span<const uint8_t> bytes) { file.write(bytes); });
  const uint64_t checksum = hash_of(file.read_back().view(), 0);
  file.write(std::span(reinterpret_cast<const uint8_t*>(&checksum), sizeof checksum));
  file.commit();
}

void remove_saved_states(const std::string& folder) {
  std::error_code ignored;
  for (const std::string& name : io::names_in(folder, ignored)) {
    if (!name.ends_with(kStateExtension)) continue;
    io::remove_path(fmt::format("{}/{}", folder, name));
  }
  if (io::is_folder(folder)) io::remove_path(folder);
}

}  // namespace textlite::tune
