// Asks a JavaScript language identifier, for bench/languages.py. It prints a code a line.
//
//   node languages.js PEER              the languages that it knows
//   node languages.js PEER en,fr,...    its choice among these for each line of standard input

import process from "node:process";
import { text as readAll } from "node:stream/consumers";

/** As textlite spells it. */
function codeOf(theirs) {
  const others = { no: "nb", tl: "tl", tgl: "tl", zlm: "ms" };
  return theirs && (others[theirs] ?? Intl.getCanonicalLocales(theirs)[0]);
}

const peers = {
  async eld() {
    const { eld } = await import("eld/large");
    const among = (codes) => {
      eld.setLanguageSubset(codes);
      return (text) => eld.detect(text).language;
    };
    return { known: Object.values(eld.info().Languages), among };
  },
  async franc() {
    const { franc } = await import("franc");
    const { data } = await import("franc/data.js");
    const { expressions } = await import("franc/expressions.js");
    const known = Object.keys(expressions).flatMap((script) =>
      script in data ? Object.keys(data[script]) : script,
    );
    return { known, among: (only) => (text) => franc(text, { only, minLength: 1 }) };
  },
};

const [name, languages] = process.argv.slice(2);
const { known, among } = await peers[name]();
let codes = known;
if (languages) {
  const identify = among(known.filter((code) => languages.split(",").includes(codeOf(code))));
  codes = (await readAll(process.stdin)).split("\n").map(identify);
}
process.stdout.write(codes.map(codeOf).join("\n"));
