#pragma once

#include "tools/export/request.h"
#include "tools/export/sentence_modules.h"

namespace textlite::exporter {

/// `checkpoint` is the encoder's own folder, and `encoder` was read from its `config`.
Conversion convert_text_model(const Checkpoint& checkpoint, const Config& config, const EncoderSpec& encoder,
                              const SentenceModules& modules, const Request& request, Reporter& reporter);

}  // namespace textlite::exporter
