import { post } from "../api.js";
import { h, icon } from "../dom.js";
import { bytes, count, entries, exactDuration } from "../format.js";
import { pager, table } from "../table.js";
import { ask, button, empty, field, filter, heading, iconButton, input, none, streamLink } from "../widgets.js";

export const retentionLimits = ({ max_age_ms: age, max_bytes: size, max_len: length }) =>
  [age && exactDuration(age), size && bytes(size), length && entries(length)].filter(Boolean);

function nameValueRow() {
  const row = h("div.name-value", {},
    input("name", "", { placeholder: "Field", "aria-label": "Field name", required: true }),
    h("textarea.mono", { name: "value", placeholder: "Value", "aria-label": "Field value", rows: 2 }),
    iconButton("remove", "Remove this field", () => row.remove()));
  return row;
}

// addEntryButton asks for the stream too, unless key names it.
export function addEntryButton(page, key) {
  function open() {
    const rows = h("div", {}, nameValueRow());
    const all = (name) => [...rows.querySelectorAll(`[name=${name}]`)].map((control) => control.value);
    ask(page, {
      title: "Add an entry",
      verb: "Add",
      body: [
        key == null && field("Stream", input("key", "", { required: true }), "It is created if it does not exist."),
        h("div", {}, rows, button([icon("plus"), "Another field"], () => rows.appendChild(nameValueRow()).firstChild.focus(), ".quiet")),
        page.weir && field("Delay", input("delay", "", { placeholder: "none" }), "Such as 30s or 2h, to schedule the entry for later."),
      ],
      async act(values) {
        const { id } = await post("add", { key, ...values, name: all("name"), value: all("value") });
        return id ? `Added ${id}.` : "Scheduled the entry.";
      },
    });
  }
  return button([icon("plus"), "Add entry"], open, ".primary");
}

export function streamsPage(page) {
  const ofGroups = (name) => (s) => (s.groups ? count(s[name]) : none());
  let matches;
  const streams = table({
    key: (s) => s.key,
    columns: [
      { title: "Stream", style: "name", cell: (s) => streamLink(s.key) },
      { title: "Entries", style: "number", cell: (s) => count(s.length) },
      page.weir && { title: "Size", style: "number optional", cell: (s) => bytes(s.weir.bytes) },
      { title: "Groups", style: "number optional", cell: (s) => s.groups || none() },
      { title: "Lag", style: "number", cell: ofGroups("lag") },
      { title: "Pending", style: "number optional", cell: ofGroups("pending") },
      page.weir && { title: "Retention", style: "number optional", cell: (s) => retentionLimits(s.weir.retention).join(", ") || none() },
    ],
    whenEmpty() {
      if (matches > 0) return empty("No stream on this page is open to you.", "Search for one that your user may read.");
      if (page.params.get("q")) return empty("No stream matches.", "Search is case-sensitive, and takes * and ? as wildcards.");
      return empty("No streams yet.", "Add an entry here, or with XADD from any Redis client.");
    },
  });
  const pages = pager(page.refresh);
  page.watch(async () => {
    const list = await page.get("streams", { q: page.params.get("q"), from: pages.cursor() });
    matches = list.total;
    streams.set(list.items);
    pages.set(list);
  });
  return [
    heading({ title: "Streams", about: "Ordered logs of entries, by name." }, addEntryButton(page)),
    h("section.card", {}, h("header", {}, filter(page, "Search streams", pages.reset)), streams.element, pages.element),
  ];
}
