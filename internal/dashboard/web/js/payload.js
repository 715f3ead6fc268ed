// Shows message content, always as text.

import { get } from "./api.js";
import { h } from "./dom.js";
import { bytes, plural } from "./format.js";
import { badge, button, none, toast } from "./widgets.js";

const jsonToken = /("(?:[^"\\]|\\.)*")(\s*:)?|[{[]\s*[}\]]|[{}[\],]|[^\s{}[\],]+/g;
// Beyond these, layout would cost more than it gives.
const maxIndent = 24;
const maxJSONLength = 128 * 1024;

function isJSON(text) {
  if (text.length > maxJSONLength || !/^\s*[{[]/.test(text)) return false;
  try {
    return JSON.parse(text) !== null;
  } catch {
    return false;
  }
}

// prettyJSON indents and colours the original tokens. Printing the parsed
// value instead would round large integers and drop repeated names.
function prettyJSON(text) {
  const pre = h("pre");
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(depth, maxIndent))}`;
  for (const [token, string, colon] of text.matchAll(jsonToken)) {
    if (colon) pre.append(h("span.key", {}, string), ": ");
    else if (string) pre.append(h("span.string", {}, string));
    else if (token === ",") pre.append(`,${newline()}`);
    else if (token === "{" || token === "[") {
      depth++;
      pre.append(token + newline());
    } else if (token === "}" || token === "]") {
      depth--;
      pre.append(newline() + token);
    } else pre.append(h("span.literal", {}, token));
  }
  return pre;
}

function describe({ name, value }) {
  const notes = [value.binary && "binary, as hex", value.clipped && `start of ${bytes(value.size)}`];
  return [
    h("dt", {}, h("bdi", {}, name.text)),
    h("dd", {}, notes.map((note) => note && [badge(note), " "]), isJSON(value.text) ? prettyJSON(value.text) : h("pre", {}, value.text || none("(empty)"))),
  ];
}

// fieldList lays content out in full. source, if given, is the {key, id} from
// which more of a clipped entry can be read.
export function fieldList({ fields, omitted }, source) {
  const more = () =>
    get("entry", source).then((entry) => list.replaceWith(fieldList(entry)), (error) => toast(error.message, "red"));
  const clipped = omitted || fields.some((f) => f.value.clipped);
  const list = h("div.payload", {},
    h("dl", {}, fields.map(describe)),
    omitted && h("p.muted", {}, `${plural(omitted, "more field")} not shown.`),
    clipped && source && button("Show more", more));
  return list;
}

// payload shows content on one line, which opens into the full layout.
export function payload(content, source) {
  const preview = content.fields.slice(0, 12).map(({ name, value }) => [
    h("bdi.key", {}, name.text.slice(0, 60)),
    h("bdi", {}, value.binary ? `(${bytes(value.size)} of binary)` : value.text.slice(0, 200)),
  ]);
  const details = h("details", {}, h("summary", {}, preview));
  details.addEventListener("toggle", () => details.append(fieldList(content, source)), { once: true });
  return details;
}
