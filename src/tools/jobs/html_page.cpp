#include "tools/jobs/html_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "device/base/utf8.h"

namespace textlite::jobs {
namespace {

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --rule: #8884; --soft: #777 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } h2, p, td { overflow-wrap: anywhere }
p, figcaption, th { color: var(--soft) }
table { border-collapse: collapse; width: 100% }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top }
td { unicode-bidi: isolate } .number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.short { overflow-wrap: normal }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: 1.5rem; margin-top: 1.5rem }
figure { margin: 0 } svg { width: 100%; font-size: 12px } text { fill: CanvasText } line { stroke: var(--rule) }
rect, circle { fill: currentColor } polyline { fill: none; stroke: currentColor; stroke-width: 1.5 }
.c0 { color: #8a8f98 } .c1 { color: #0072b2 } .c2 { color: #e69f00 } .c3 { color: #009e73 }
.c4 { color: #cc79a7 } .c5 { color: #d55e00 } .c6 { color: #56b4e9 } .c7 { color: #7b4fc9 }
.matrix { width: auto } .matrix td, .matrix th { border: 1px solid var(--rule); padding: .2rem .45rem }
.matrix td { text-align: center } .matrix .across { writing-mode: sideways-lr; vertical-align: middle }
.scroll { overflow-x: auto } .legend { margin-right: 1rem; display: inline-block }
</style>
)";

}  // namespace

std::string page_head(std::string_view title) {
  return fmt::format("{}<title>{}</title></head><body>\n", kPageHead, html_text(title));
}

std::string html_text(std::string_view text) {
  using HtmlEntity = std::pair<char32_t, const char*>;
  static constexpr HtmlEntity kEntities[] = {
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}};
  std::string escaped;
  for (size_t position = 0; position < text.size();) {
    const char32_t letter = utf8::next(text, position);
    const auto* entity = std::ranges::find(kEntities, letter, &HtmlEntity::first);
    if (entity != std::end(kEntities)) {
      escaped += entity->second;
    } else {
      utf8::append(escaped, letter < ' ' ? U' ' : letter);
    }
  }
  return escaped;
}

std::string colour_class(size_t series) {
  return fmt::format("c{}", series == 0 ? 0 : 1 + (series - 1) % (kPageColours - 1));
}

}  // namespace textlite::jobs
