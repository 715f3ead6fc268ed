// Tables that refresh in place, and paging.

import { h, update } from "./dom.js";
import { count } from "./format.js";
import { button } from "./widgets.js";

// table makes a table whose set method shows rows. A row is known by key(row)
// and keeps its element between refreshes, with its focus, tick and open
// details. A column is {title, cell(row), style, fixed}; a fixed cell is drawn
// once. bulk lists the buttons that act on ticked rows.
export function table({ columns, key, whenEmpty, bulk }) {
  const body = h("tbody");
  const notice = h("div", {}, h("p.empty", {}, "Loading…"));
  const boxes = () => [...body.querySelectorAll(".pick input")];
  const tick = (checked) => {
    for (const box of boxes()) box.checked = checked;
    ticksChanged();
  };
  const all = h("input", { type: "checkbox", "aria-label": "Select all", onchange: () => tick(all.checked) });
  let shown = new Map();

  function ticksChanged() {
    const n = boxes().filter((box) => box.checked).length;
    all.checked = n > 0 && n === shown.size;
    all.indeterminate = n > 0 && n < shown.size;
    for (const action of bulk ?? []) action.disabled = n === 0;
  }

  const pick = {
    title: all, style: "pick", fixed: true,
    cell: (row) => h("input", { type: "checkbox", "aria-label": `Select ${key(row)}`, onchange: ticksChanged }),
  };
  columns = [bulk && pick, ...columns].filter(Boolean);
  const head = columns.map((c) => h("th", { scope: "col", class: c.style }, c.title ?? h("span.unseen", {}, "Actions")));
  const grid = h("div.scroll", { hidden: true }, h("table", {}, h("thead", {}, h("tr", {}, head)), body));

  function draw(row) {
    const known = shown.get(key(row))?.tr;
    const tr = known ?? h("tr", {}, columns.map((c) => h("td", { class: c.style })));
    columns.forEach((c, i) => (known && c.fixed) || update(tr.cells[i], c.cell(row)));
    return [key(row), { tr, row }];
  }

  function set(rows) {
    const next = new Map((rows ?? []).map(draw));
    for (const [id, { tr }] of shown) if (!next.has(id)) tr.remove();
    [...next.values()].forEach(({ tr }, i) => body.rows[i] === tr || body.insertBefore(tr, body.rows[i] ?? null));
    shown = next;
    grid.hidden = shown.size === 0;
    update(notice, grid.hidden && whenEmpty());
    ticksChanged();
  }

  const ticked = () => [...shown.values()].filter(({ tr }) => tr.querySelector(".pick :checked")).map(({ row }) => row);
  ticksChanged();
  return { element: h("div", {}, grid, notice), set, ticked, untick: () => tick(false) };
}

// pager walks a list by the cursors that the server gives, and calls changed
// after each step. It stays hidden while everything fits on one page.
export function pager(changed) {
  let cursors = [];
  let following;
  const step = (to) => {
    cursors = to;
    back.disabled = next.disabled = true;
    changed();
  };
  const back = button("Previous", () => step(cursors.slice(0, -1)));
  const next = button("Next", () => step([...cursors, following]));
  const summary = h("span");
  const element = h("footer", { hidden: true }, summary, h("div.row", {}, back, next));
  return {
    element,
    cursor: () => cursors.at(-1),
    reset: () => step([]),
    set(list) {
      following = list.next;
      back.disabled = cursors.length === 0;
      next.disabled = !following;
      element.hidden = back.disabled && next.disabled;
      summary.textContent = `Page ${cursors.length + 1}${list.total ? ` · ${count(list.total)} in all` : ""}`;
    },
  };
}
