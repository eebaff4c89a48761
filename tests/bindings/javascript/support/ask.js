// For test_real_models.py: reads { model, options, method, words } and prints what the call gives, as JSON.

import { json } from "node:stream/consumers";
import { load } from "../../../../bindings/javascript/dist/index.js";

const { model, options, method, words } = await json(process.stdin);
const loaded = await load(model, options);
if (loaded.relaxedSimd !== options.relaxedSimd) throw new Error("this Node has no relaxed SIMD");
console.log(JSON.stringify(loaded[method](...words)));
