// A language identifier's tables, and the texts that it splits into words and spans.

#include <cstdlib>

#include "device/langid/language_identifier.h"
#include "harness.h"

namespace textlite::fuzz {
namespace {

/// Spans stand in order, inside the text.
void identify(langid::LanguageIdentifier& identifier, std::string_view text) {
  identifier.rank(text, 0);
  uint32_t end = 0;
  for (const Entity& part : identifier.rank_with_spans(text, 1).entities) {
    if (part.span.begin < end || part.span.end <= part.span.begin || part.span.end > text.size())
      std::abort();
    end = part.span.end;
  }
}

}  // namespace

bool use_languages(const Bytes& input) {
  const std::string_view bytes(reinterpret_cast<const char*>(input.view().data()), input.size());
  if (bytes.find("TFL3") != sizeof(uint32_t)) {
    static langid::LanguageIdentifier built_in(Model::from_bytes(langid::built_in_model()));
    identify(built_in, bytes);
    return true;
  }
  const Model model = Model::from_bytes(input);
  return may_exhaust_memory([&] {
    langid::LanguageIdentifier identifier(model);
    for (const std::string_view text : {kText, {"hiii"}, {"Демон. The temps, demain: 明日 ກ"}})
      identify(identifier, text);
  });
}

}  // namespace textlite::fuzz
