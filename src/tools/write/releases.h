#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "device/graph/graph.h"
#include "device/graph/model_file.h"

namespace textlite {

/// A version number such as 2.17.0.
struct Release {
  int numbers[3] = {};

  /// Parts that are missing, or are no numbers, count as 0.
  static Release parse(std::string_view text);
  std::string to_string() const;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0 that this implies
  auto operator<=>(const Release& other) const = default;
};

/// The first release of LiteRT, in TensorFlow Lite's numbering, that runs this version of a builtin operator.
/// Nothing if no release is known to.
std::optional<Release> first_release(OpCode code, int32_t version);

struct RuntimeNeed {
  Release release;
  /// What sets it, such as "FULLY_CONNECTED version 12".
  std::string cause;
};

/// What the operator needs that came with no new version of it. Release 0.0.0 if nothing.
RuntimeNeed unversioned_need(const Operator& op, const Graph& graph);

/// The oldest release that has all of the model's builtin operators, for the types that they are used with.
RuntimeNeed oldest_runtime(const ModelFile& model);

/// Weights in blocks came with no version of their own, so older releases load them and may compute nonsense.
/// A file that has any names this version of FULLY_CONNECTED, which LiteRT refuses before 2.1.
inline constexpr int32_t kBlockwiseVersion = 14;

/// The lowest version of the operator that covers its types and options. For one that textlite does not
/// know, the version that it was read with.
int32_t operator_version(const Operator& op, const Graph& graph);

}  // namespace textlite
