#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/tasks/manifest.h"
#include "device/tokenize/encoding.h"

namespace textlite {

class Tokenizer;
class TokenSource;

/// Whether the text holds the model's mask token, or either of the usual ones.
bool has_mask(const Manifest& manifest, std::string_view text);

/// "[MASK]" and "<mask>" both stand for the model's own mask token. Of a text that is too long, the window
/// around its first mask is kept.
Encoding encode_masked(const TokenSource& tokens, const Manifest& manifest, std::string text);

std::vector<size_t> mask_positions(const Tokenizer& tokenizer, const Manifest& manifest,
                                   const Encoding& encoding);

}  // namespace textlite
