// The small pieces that pages are made of.

import { encode } from "./api.js";
import { h, icon } from "./dom.js";
import { count, idTime } from "./format.js";

// Names travel in the query part, where any character survives.
export const href = (page, values) => `#/${page}${values ? `?${encode(values)}` : ""}`;
const nameOf = (name) => h("bdi", {}, name || '""');
export const streamLink = (key) => h("a", { href: href("stream", { key }) }, nameOf(key));
export const groupLink = (key, group) => h("a", { href: href("group", { key, group }) }, nameOf(group));

export const button = (label, onclick, style = "") => h(`button${style}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick) =>
  h("button.quiet", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const none = (text = "–") => h("span.muted", {}, text);

// alarming shows a count that ought to be zero.
export const alarming = (n, tone) => (n > 0 ? h("span.toned", { class: tone }, count(n)) : none("0"));

export const entryID = (id) => [h("span.mono", {}, id), h("small", {}, idTime(id))];

export function heading({ title, trail, about }, ...actions) {
  document.title = `${[title].flat()[0]} · Weir`;
  return h("header.heading", {},
    h("div", {}, trail && h("p.trail", {}, trail), h("h1", {}, title), about && h("p.muted", {}, about)),
    h("div.row", {}, actions));
}

export const card = (title, actions, ...body) =>
  h("section.card", { "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div.row", {}, actions)), body);

export const figure = (label, value, note) =>
  h("div.card", {}, h("dt", {}, label), h("dd", {}, value, h("small", {}, note)));

export const fact = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value || none("not set")));

export const empty = (title, hint) => h("p.empty", {}, h("b", {}, title), hint);

export const searchBox = (label, attributes) =>
  h("label.search", {}, icon("search"),
    h("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", ...attributes }));

// filter is a search box that calls changed once typing pauses. It keeps its
// text in the address, so that Back returns to the same list.
export function filter(page, label, changed) {
  let timer;
  return searchBox(label, {
    value: page.params.get("q"),
    oninput({ target }) {
      page.remember("q", target.value);
      clearTimeout(timer);
      timer = setTimeout(changed, 150);
    },
  });
}

export const field = (label, control, hint) => h("label.field", {}, label, control, hint && h("small", {}, hint));

export const input = (name, value, attributes) =>
  h("input", { name, value: value || "", autocomplete: "off", spellcheck: "false", ...attributes });

export const numberInput = (name, value) => input(name, value, { type: "number", min: 0 });

export function toast(text, tone) {
  const note = h("p", { class: tone }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), tone ? 8000 : 4000);
}

// submitting makes a form's submit handler, which passes act the form's
// values and shows a failure in the form's .error element.
export const submitting = (act) => async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    await act(Object.fromEntries(new FormData(form)));
  } catch (error) {
    form.querySelector(".error").textContent = error.message;
  }
  form.ariaBusy = null;
};

// ask opens a dialog whose button runs act, which returns what to tell the
// user. In a dialog without fields, Cancel has the focus, so that a stray
// Enter destroys nothing.
export function ask(page, { title, text, body, verb, danger, act }) {
  const onsubmit = submitting(async (values) => {
    toast(await act(values));
    dialog.close();
    page.refresh();
  });
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    h("form", { onsubmit },
      h("h2", {}, title), text && h("p.muted", {}, text), body, h("p.error", { role: "alert" }),
      h("footer.row", {}, button("Cancel", () => dialog.close()), h("button.primary", { class: danger && "danger" }, verb))));
  page.signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
}
