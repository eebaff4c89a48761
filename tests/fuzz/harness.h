#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/bytes.h"
#include "device/base/function_ref.h"

namespace textlite::fuzz {

/// Uses the input as the product would. Returns whether it was accepted; a refusal may also be an Error.
/// Any other exception is a fault.
using Target = bool (*)(const Bytes& input);

bool use_model(const Bytes& input);
bool use_metadata(const Bytes& input);
bool use_tokenizer(const Bytes& input);
bool use_safetensors(const Bytes& input);
bool use_pickle(const Bytes& input);
bool use_android(const Bytes& input);
bool use_data(const Bytes& input);
bool use_index(const Bytes& input);
bool use_languages(const Bytes& input);

/// Exits if there is none of this name.
Target target_named(std::string_view name);

/// Runs the target, and returns whether it accepted the input. Seeds are small, so an allocation of over
/// 32 MiB is out of all proportion: it throws std::bad_alloc, which is a fault outside `may_exhaust_memory`.
bool feed(Target target, std::span<const uint8_t> input);

/// Returns false if the action throws an Error.
bool succeeds(FunctionRef<void()> action);

/// The same for a step that a small file may rightly make large, such as running a graph.
bool may_exhaust_memory(FunctionRef<void()> action);

/// Reads every byte, so that the sanitizers see a view that points astray.
void touch(std::string_view bytes);

/// Short, with something for every tokenizer step and Android rule.
inline constexpr std::string_view kText =
    "The FILM wasn't  bad, Zoë: ﬁ 中文 😀\t\xff Ada Lovelace <mask> 2.5% on 3 March, next Friday at 7 pm";

/// An input that stands for several files, each opened by the line "\n=== name\n". They exist in a folder of
/// their own, which is the working folder, for as long as this does.
class Files {
 public:
  explicit Files(const Bytes& input);
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files();

  const std::vector<std::string>& names() const { return names_; }

 private:
  void add(const std::string& name, std::string_view contents);

  std::vector<std::string> names_;
  std::string folder_;
  int previous_folder_;
};

}  // namespace textlite::fuzz
