#include "harness.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <new>

#include "device/base/error.h"

namespace textlite::fuzz {
namespace {

constexpr size_t kLargestAllocation = size_t{32} << 20;
constexpr size_t kMostFiles = 16;
constexpr size_t kLongestFileName = 60;

bool allocations_are_capped = false;
volatile char last_byte_touched;

void check_allocation(size_t bytes) {
  if (allocations_are_capped && bytes > kLargestAllocation) throw std::bad_alloc();
}

/// Nothing that the fuzzer invents may lead out of the folder.
bool is_plain_name(std::string_view name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_./";
  return !name.empty() && name.size() <= kLongestFileName && name[0] != '/' &&
         name.find_first_not_of(kLetters) == name.npos && name.find("..") == name.npos;
}

}  // namespace

// The linker's --wrap sends the program's calls here. Replacing the operators would blind ASan to mismatches.
void* real_new(size_t bytes) asm("__real_" OPERATOR_NEW);
void* capped_new(size_t bytes) asm("__wrap_" OPERATOR_NEW);
void* real_new(size_t bytes, std::align_val_t alignment) asm("__real_" OPERATOR_NEW "St11align_val_t");
void* capped_new(size_t bytes, std::align_val_t alignment) asm("__wrap_" OPERATOR_NEW "St11align_val_t");

void* capped_new(size_t bytes) {
  check_allocation(bytes);
  return real_new(bytes);
}

void* capped_new(size_t bytes, std::align_val_t alignment) {
  check_allocation(bytes);
  return real_new(bytes, alignment);
}

Target target_named(std::string_view name) {
  constexpr std::pair<std::string_view, Target> kTargets[] = {
      {"model", use_model},
      {"tokenizer", use_tokenizer},
      {"index", use_index},
      {"languages", use_languages},
#ifdef WITH_TOOLS
      {"metadata", use_metadata},
      {"data", use_data},
      {"pickle", use_pickle},
      {"android", use_android},
      {"safetensors", use_safetensors},
#endif
  };
  for (const auto& [known, target] : kTargets) {
    if (known == name) return target;
  }
  std::fputs("Name one of these targets:", stderr);
  for (const auto& [known, target] : kTargets) fmt::print(stderr, " {}", known);
  std::fputs("\n", stderr);
  std::exit(2);
}

bool feed(Target target, std::span<const uint8_t> input) {
  const Bytes copy = Bytes::own(std::vector(input.begin(), input.end()));
  bool accepted = false;
  allocations_are_capped = true;
  succeeds([&] { accepted = target(copy); });
  allocations_are_capped = false;
  return accepted;
}

bool succeeds(FunctionRef<void()> action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool may_exhaust_memory(FunctionRef<void()> action) {
  try {
    return succeeds(action);
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void touch(std::string_view bytes) {
  const std::string copy(bytes);
  if (!copy.empty()) last_byte_touched = copy.back();
}

Files::Files(const Bytes& input)
    : folder_(std::filesystem::temp_directory_path() / "textlite-fuzz-XXXXXX"),
      previous_folder_(open(".", O_PATH)) {
  if (!mkdtemp(folder_.data()) || chdir(folder_.c_str()) != 0) std::abort();
  constexpr std::string_view kOpening = "\n=== ";
  for (std::string_view rest = input.text(); rest.starts_with(kOpening) && names_.size() < kMostFiles;) {
    rest.remove_prefix(kOpening.size());
    const std::string_view part = rest.substr(0, rest.find(kOpening));
    rest.remove_prefix(part.size());
    const size_t line_end = part.find('\n');
    if (line_end != part.npos) add(std::string(part.substr(0, line_end)), part.substr(line_end + 1));
  }
}

void Files::add(const std::string& name, std::string_view contents) {
  if (!is_plain_name(name)) return;
  if (const size_t slash = name.find('/'); slash != name.npos) mkdir(name.substr(0, slash).c_str(), S_IRWXU);
  if (std::ofstream(name, std::ios::binary) << contents) names_.push_back(name);
}

Files::~Files() {
  if (fchdir(previous_folder_) != 0) std::abort();
  close(previous_folder_);
  std::filesystem::remove_all(folder_);
}

}  // namespace textlite::fuzz
