#include "device/tasks/masks.h"

#include <algorithm>
#include <array>

#include "device/tasks/token_source.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {
namespace {

constexpr std::array<std::string_view, 2> kUsualMasks = {"[MASK]", "<mask>"};

bool has_own_mask(const Manifest& manifest, std::string_view text) {
  return !manifest.mask_token.empty() && text.find(manifest.mask_token) != std::string_view::npos;
}

std::string with_mask_respelt(std::string_view text, std::string_view usual, std::string_view own) {
  std::string result;
  for (size_t found = text.find(usual); found != std::string_view::npos; found = text.find(usual)) {
    result.append(text.substr(0, found)).append(own);
    text.remove_prefix(found + usual.size());
  }
  return result.append(text);
}

}  // namespace

bool has_mask(const Manifest& manifest, std::string_view text) {
  return has_own_mask(manifest, text) || std::any_of(kUsualMasks.begin(), kUsualMasks.end(), [&](auto mask) {
           return text.find(mask) != std::string_view::npos;
         });
}

Encoding encode_masked(const TokenSource& tokens, const Manifest& manifest, std::string text) {
  if (!manifest.mask_token.empty() && !has_own_mask(manifest, text)) {
    for (const std::string_view usual : kUsualMasks)
      text = with_mask_respelt(text, usual, manifest.mask_token);
  }
  // No window reaches this far from the mask, so the rest of a giant text need not be tokenized.
  constexpr size_t kReachBytes = 1 << 18;
  const size_t mask = std::min(text.find(manifest.mask_token), text.size());
  const size_t begin = mask - std::min(mask, kReachBytes);
  const std::string_view near = std::string_view(text).substr(begin, mask - begin + kReachBytes);
  std::vector<Encoding> windows = tokens.windows(near, SIZE_MAX).encodings;

  // Of the windows that show the first mask, the best has the most text on that mask's shorter side.
  size_t best = 0;
  size_t best_margin = 0;
  std::optional<TextSpan> first_mask;
  for (size_t index = 0; index < windows.size(); ++index) {
    const Encoding& window = windows[index];
    const std::vector<size_t> masks = mask_positions(*tokens.exact(), manifest, window);
    if (masks.empty()) continue;
    if (!first_mask) first_mask = window.offsets[masks[0]];
    const size_t margin = std::min(masks[0] + 1, window.size() - masks[0]);
    if (window.offsets[masks[0]] == first_mask && margin > best_margin) {
      best = index;
      best_margin = margin;
    }
  }
  windows[best].truncated = windows.size() > 1 || near.size() < text.size();
  return std::move(windows[best]);
}

std::vector<size_t> mask_positions(const Tokenizer& tokenizer, const Manifest& manifest,
                                   const Encoding& encoding) {
  const int32_t mask = tokenizer.find(manifest.mask_token).value_or(tokenizer.special_ids().mask);
  std::vector<size_t> positions;
  for (size_t position = 0; position < encoding.size(); ++position) {
    if (encoding.ids[position] == mask) positions.push_back(position);
  }
  return positions;
}

}  // namespace textlite
