import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { pager, table } from "../table.js";
import { alarming, badge, empty, filter, groupLink, heading, none, streamLink } from "../widgets.js";

export function groupState(g) {
  if (g.weir?.paused) return badge("Paused", "amber");
  if (g.consumers === 0) return badge("No consumers");
  return g.lag === 0 && g.pending === 0 ? badge("Caught up", "green") : badge("Has work", "blue");
}

export const groupTable = (page, whenEmpty, { withStream }) => table({
  key: (g) => JSON.stringify([g.stream, g.name]),
  columns: [
    { title: "Group", style: "name", cell: (g) => groupLink(g.stream, g.name) },
    withStream && { title: "Stream", style: "name", cell: (g) => streamLink(g.stream) },
    { title: "State", style: "optional", cell: groupState },
    { title: "Consumers", style: "number optional", cell: (g) => count(g.consumers) },
    { title: "Lag", style: "number", cell: (g) => count(g.lag) },
    { title: "Pending", style: "number optional", cell: (g) => count(g.pending) },
    { title: "Oldest pending", style: "number optional", cell: (g) => (g.pending ? duration(g.oldest_pending_ms) : none()) },
    page.weir && { title: "Redelivered", style: "number optional", cell: (g) => count(g.weir.redelivered) },
    { title: "Dead letters", style: "number optional", cell: (g) => alarming(g.dead_letters, "red") },
  ],
  whenEmpty,
});

// surveyCard lists what the API draws from its latest survey of all groups.
export function surveyCard(page, name, label, rows) {
  const pages = pager(page.refresh);
  page.watch(async () => {
    const list = await page.get(name, { q: page.params.get("q"), from: pages.cursor() });
    if (list.surveying) return;
    rows.set(list.items);
    pages.set(list);
  });
  return h("section.card", {}, h("header", {}, filter(page, label, pages.reset)), rows.element, pages.element);
}

export function groupsPage(page) {
  const whenEmpty = () => (page.params.get("q") ? empty("No group matches.") : empty("No groups yet.", "Create one with XGROUP CREATE."));
  return [
    heading({ title: "Groups", about: "Consumer groups of every stream, with the largest backlogs first." }),
    surveyCard(page, "groups", "Search groups and their streams", groupTable(page, whenEmpty, { withStream: true })),
  ];
}
