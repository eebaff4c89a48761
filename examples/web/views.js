// Results as elements. Texts and labels go in only as text nodes, since a model's labels are untrusted too.

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export const note = (text) => element("p", "note", text);

const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** A regression's or a ranker's scores are no shares, so they are shown as they are. */
export function bars(labels) {
  const areShares = labels.every(({ score }) => score >= 0 && score <= 1);
  const full = areShares ? 1 : Math.max(...labels.map(({ score }) => Math.abs(score)));
  const cells = labels.flatMap(({ label, score }) => {
    const fill = element("div", "fill");
    fill.style.width = percent(Math.abs(score) / full);
    const shown = areShares ? percent(score) : score.toFixed(3);
    return [element("bdi", "", label), element("div", "track", fill), element("span", "score", shown)];
  });
  return labels.length > 0 ? element("div", "bars", ...cells) : note("No label applies.");
}

/** The text with its spans marked, in a colour for each label. */
export function highlighted(text, spans) {
  const labels = [...new Set(spans.map(({ label }) => label))].sort();
  const paragraph = Object.assign(element("p", "marked"), { dir: "auto" });
  let shown = 0;
  for (const { label, start, end, score } of spans) {
    const mark = element("mark", "", text.slice(start, end), element("small", "", label ?? percent(score)));
    mark.style.setProperty("--hue", 45 + 137 * labels.indexOf(label));
    mark.title = percent(score);
    paragraph.append(text.slice(shown, start), mark);
    shown = end;
  }
  paragraph.append(text.slice(shown));
  return paragraph;
}
