import { post } from "../api.js";
import { h } from "../dom.js";
import { count, idTime, plural } from "../format.js";
import { payload } from "../payload.js";
import { pager, table } from "../table.js";
import { alarming, ask, button, card, empty, groupLink, heading, href, none, streamLink } from "../widgets.js";
import { confirmDelete } from "./entries.js";
import { surveyCard } from "./groups.js";

const letters = (n) => plural(n, "dead letter");

// A batch is {key, group, id}: a source stream, a group and the letters to
// give back to it, or all of its letters if id is left out.
function confirmRedrive(page, title, batches) {
  ask(page, {
    title,
    text: "Each goes back to the group that gave up on it, and to no other. Fix the cause first, or it will fail again.",
    verb: "Redrive",
    async act() {
      let n = 0;
      for (const batch of batches) n += (await post("redrive", batch)).count;
      return `Redrove ${letters(n)}.`;
    },
  });
}

export function deadLettersPage(page) {
  const redriveAll = ({ stream: key, name: group }) => confirmRedrive(page, `Redrive every dead letter of ${group}?`, [{ key, group }]);
  const groups = table({
    key: (g) => JSON.stringify([g.stream, g.name]),
    columns: [
      { title: "Dead-letter stream", style: "name", cell: (g) => h("a", { href: href("letters", { key: g.dead_letter_key }) }, g.dead_letter_key) },
      { title: "Waiting", style: "number", cell: (g) => alarming(g.dead_letters, "red") },
      { title: "Source", style: "name optional", cell: (g) => streamLink(g.stream) },
      { title: "Group", style: "name optional", cell: (g) => groupLink(g.stream, g.name) },
      { style: "actions", cell: (g) => button("Redrive all", () => redriveAll(g), ".quiet") },
    ],
    whenEmpty: () => empty("No dead letters.", "An entry comes here when its group has tried it too many times."),
  });
  return [
    heading({ title: "Dead letters", about: "Entries that a group gave up on. Groups can share a dead-letter stream." }),
    surveyCard(page, "dead", "Search groups and their streams", groups),
  ];
}

export function deadStreamPage(page) {
  const key = page.params.get("key") ?? "";
  function redrive() {
    const ticked = list.ticked();
    const batches = [...Map.groupBy(ticked.filter((d) => d.source), (d) => JSON.stringify([d.source, d.group])).values()];
    confirmRedrive(page, `Redrive ${letters(ticked.length)}?`,
      batches.map((batch) => ({ key: batch[0].source, group: batch[0].group, id: batch.map((d) => d.id) })));
  }
  const remove = () => confirmDelete(page, key, list.ticked().map((d) => d.id), "A deleted dead letter cannot be redriven.");
  const bulk = [button("Redrive", redrive), button("Delete", remove, ".danger")];
  const failure = (d) => [groupLink(d.source, d.group), h("small", {}, "of ", h("bdi", {}, d.source))];
  const list = table({
    bulk,
    key: (d) => d.id,
    columns: [
      { title: "Original ID", style: "narrow", fixed: true, cell: (d) => [h("span.mono", {}, d.source ? d.source_id : d.id), h("small", {}, `failed ${idTime(d.id).slice(0, 19)}`)] },
      { title: "Group", style: "name", fixed: true, cell: (d) => (d.source ? failure(d) : none("not a dead letter")) },
      { title: "Reason", style: "name", fixed: true, cell: (d) => [d.reason, d.source && h("small", {}, plural(d.deliveries, "delivery", "deliveries"))] },
      { title: "Fields", style: "content", fixed: true, cell: (d) => payload(d, { key, id: d.id }) },
    ],
    whenEmpty: () => empty("No dead letters wait here."),
  });
  const pages = pager(page.refresh);
  const waiting = h("span");
  page.watch(async () => {
    const result = await page.get("letters", { key, from: pages.cursor() });
    waiting.textContent = `${count(result.total)} waiting, oldest first.`;
    list.set(result.items);
    pages.set(result);
  });
  return [
    heading({ title: key, about: waiting, trail: h("a", { href: href("dead") }, "Dead letters") }),
    card("Dead letters", bulk, list.element, pages.element),
  ];
}
