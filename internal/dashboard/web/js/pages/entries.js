import { post } from "../api.js";
import { h, icon, update } from "../dom.js";
import { entries, position } from "../format.js";
import { payload } from "../payload.js";
import { pager, table } from "../table.js";
import { ask, button, empty, entryID, iconButton, searchBox } from "../widgets.js";

export function confirmDelete(page, key, ids, text) {
  ask(page, {
    title: ids.length === 1 ? `Delete entry ${ids[0]}?` : `Delete ${entries(ids.length)}?`,
    text: `${text} This cannot be undone.`,
    verb: "Delete",
    danger: true,
    act: async () => `Deleted ${entries((await post("delete", { key, id: ids })).count)}.`,
  });
}

// entriesCard browses a stream. The list holds still unless it is live, or the
// reader changes something.
export function entriesCard(page, key) {
  const remove = ({ id }) => confirmDelete(page, key, [id], "Groups that have not processed it never will.");
  const list = table({
    key: (e) => e.id,
    columns: [
      { title: "ID", style: "narrow", fixed: true, cell: (e) => entryID(e.id) },
      { title: "Fields", style: "content", fixed: true, cell: (e) => payload(e, { key, id: e.id }) },
      { style: "actions", fixed: true, cell: (e) => iconButton("remove", `Delete ${e.id}`, () => remove(e)) },
    ],
    whenEmpty: () => empty(page.params.get("at") ? "No entries from that point." : "This stream is empty."),
  });
  const pages = pager(page.refresh);
  const box = searchBox("Go to an ID, a time or an age like 2h", { value: page.params.get("at") });
  const order = h("select", { "aria-label": "Order", onchange: () => browse(page.params.get("at"), order.value) },
    h("option", { value: "" }, "Newest first"), h("option", { value: "oldest", selected: page.params.has("order") }, "Oldest first"));
  const live = button([icon("play"), "Live tail"], () => browse("", "", !isLive()));
  live.ariaPressed = false;
  const isLive = () => live.ariaPressed === "true";
  const note = h("p.note");
  let newest, skipped;

  function browse(at, direction, tail = false) {
    page.remember("at", at);
    page.remember("order", direction);
    box.lastChild.value = at ?? "";
    order.value = direction;
    live.ariaPressed = tail;
    pages.reset();
  }

  function goTo(event) {
    event.preventDefault();
    const at = box.lastChild.value.trim();
    browse(at, at && "oldest");
  }

  page.watch(async () => {
    const from = pages.cursor() ?? position(page.params.get("at") ?? "");
    const result = await page.get("entries", { key, from, order: page.params.get("order") });
    const ids = (result.items ?? []).map((e) => e.id);
    skipped = isLive() && (skipped || (newest && result.next && !ids.includes(newest)));
    newest = isLive() && ids[0];
    update(note, skipped ? "Entries arrived faster than they could be shown. Stop the live tail to page through them all." : null);
    list.set(result.items);
    pages.set(isLive() ? {} : result);
  }, { everyMs: 500, wanted: isLive });

  return h("section.card", { "aria-label": "Entries" },
    h("header", {}, h("form.search", { onsubmit: goTo }, box), h("div.row", {}, order, live)), note, list.element, pages.element);
}
