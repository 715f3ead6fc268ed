import { post } from "../api.js";
import { h, update } from "../dom.js";
import { byteUnits, bytes, count, duration, exactDuration, idTime, time } from "../format.js";
import { payload } from "../payload.js";
import { pager, table } from "../table.js";
import { ask, button, card, empty, field, figure, heading, href, input, none, numberInput } from "../widgets.js";
import { entriesCard } from "./entries.js";
import { groupTable } from "./groups.js";
import { addEntryButton, retentionLimits } from "./streams.js";

function figures({ stream, extent }) {
  const oldest = stream.length > 0 && idTime(extent.first_id);
  const neededBy = stream.weir?.held_by;
  const [limit, ...otherLimits] = stream.weir ? retentionLimits(stream.weir.retention) : [];
  return [
    figure("Entries", count(stream.length), `${count(extent.entries_added)} ever added`),
    figure("Oldest entry", oldest ? duration(Math.max(0, Date.now() - parseInt(extent.first_id, 10))) : none(),
      neededBy ? `still needed by ${neededBy}` : oldest && oldest.slice(0, 19)),
    figure("Lag", count(stream.lag), `${count(stream.pending)} pending`),
    stream.weir && [
      figure("Size", bytes(stream.weir.bytes), `${bytes(stream.weir.disk_bytes)} on disk`),
      figure("Retention", limit ?? none("None"), limit ? otherLimits.map((other) => `or ${other} `) : "keeps everything"),
    ],
  ];
}

function editRetention(page, key, now) {
  const unit = now.max_bytes ? byteUnits.findLastIndex((_, i) => now.max_bytes % 1024 ** i === 0) : 2;
  const units = byteUnits.map((name, i) => h("option", { value: 1024 ** i, selected: i === unit }, name));
  ask(page, {
    title: "Retention",
    text: "Entries beyond any of these limits are deleted for good, once no group needs them. An empty box means no limit.",
    body: h("div.fields", {},
      field("Maximum age", input("max_age", exactDuration(now.max_age_ms)), "Such as 12h or 7d."),
      field("Maximum entries", numberInput("max_len", now.max_len)),
      field("Maximum size", numberInput("size", now.max_bytes / 1024 ** unit)),
      field("Unit of size", h("select", { name: "unit" }, units))),
    verb: "Apply retention",
    danger: true,
    async act({ size, unit, ...limits }) {
      await post("retention", { key, ...limits, max_bytes: size * unit });
      return "Retention saved.";
    },
  });
}

function scheduledCard(page, key) {
  const cancel = ({ token }) => ask(page, {
    title: "Unschedule this entry?",
    text: "It will never be added to the stream.",
    verb: "Unschedule",
    danger: true,
    act: async () => ((await post("unschedule", { key, token })).count ? "Unscheduled the entry." : "Too late: it is no longer scheduled."),
  });
  const scheduled = table({
    key: (s) => s.token,
    columns: [
      { title: "Due", style: "narrow", cell: (s) => [`in ${duration(Math.max(0, s.due_ms - Date.now()))}`, h("small", {}, time(s.due_ms))] },
      { title: "Fields", style: "content", fixed: true, cell: (s) => payload(s) },
      { style: "actions", fixed: true, cell: (s) => button("Unschedule", () => cancel(s), ".quiet") },
    ],
    whenEmpty: () => empty("Nothing is scheduled.", "Add an entry with a delay, or use WEIR.SCHEDULE."),
  });
  const pages = pager(page.refresh);
  page.watch(async () => {
    const list = await page.get("scheduled", { key, from: pages.cursor() });
    scheduled.set(list.items);
    pages.set(list);
  });
  return card("Scheduled entries", null, scheduled.element, pages.element);
}

export function streamPage(page) {
  const key = page.params.get("key") ?? "";
  const tab = page.params.get("tab") ?? "entries";
  const [numbers, tabs] = [h("dl.figures"), h("nav.tabs", { "aria-label": "Views of this stream" })];
  const groups = groupTable(page, () => empty("No group reads this stream.", "Create one with XGROUP CREATE."), { withStream: false });
  const tabLink = (name, label, n) =>
    h("a", { href: href("stream", { key, tab: name }), "aria-current": name === tab && "page" }, label, n > 0 && [" ", h("span.badge", {}, count(n))]);
  const groupPages = pager(page.refresh);
  let retention;
  const retentionButton = h("button", { disabled: true, onclick: () => editRetention(page, key, retention) }, "Retention");

  page.watch(async () => {
    const detail = await page.get("stream", { key, from: groupPages.cursor() });
    const { stream } = detail;
    retention = stream.weir?.retention;
    retentionButton.disabled = false;
    update(numbers, figures(detail));
    update(tabs, tabLink("entries", "Entries"), tabLink("groups", "Groups", stream.groups),
      page.weir && tabLink("scheduled", "Scheduled", stream.weir.scheduled));
    groups.set(detail.groups.items);
    groupPages.set(detail.groups);
  });

  function view() {
    if (tab === "groups") return card("Groups", null, groups.element, groupPages.element);
    return tab === "scheduled" ? scheduledCard(page, key) : entriesCard(page, key);
  }
  return [
    heading({ title: key, trail: h("a", { href: href("streams") }, "Streams") }, page.weir && retentionButton, addEntryButton(page, key)),
    numbers,
    tabs,
    view(),
  ];
}
