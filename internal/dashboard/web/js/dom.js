// Builds the page from elements and text nodes. No string is ever parsed as
// markup, and the content security policy (Trusted Types) makes sure of it.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

// h("a.big.teal", {href, onclick}, ...children) makes an element.
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// update sets parent's children but keeps each one that is unchanged, so that
// a refresh leaves focus and selected text alone. A kept element keeps its old
// listeners: they must not depend on anything that the element does not show.
export function update(parent, ...children) {
  const fresh = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const old = [...parent.childNodes];
  fresh.forEach((node, i) => {
    if (!old[i]) parent.append(node);
    else if (!old[i].isEqualNode(node)) old[i].replaceWith(node);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

const icons = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  streams: "M3 7c3-3 6 3 9 0s6 3 9 0M3 12c3-3 6 3 9 0s6 3 9 0M3 17c3-3 6 3 9 0s6 3 9 0",
  groups: "M9 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M2 21c0-7 14-7 14 0M16 4c4 1 4 7 0 8M19 16c2 1 3 3 3 5",
  dead: "M3 13l3-8h12l3 8v6H3zM3 13h5l2 3h4l2-3h5",
  channels: "M12 11a1 1 0 1 0 0 2 1 1 0 0 0 0-2M8 8a6 6 0 0 0 0 8M16 8a6 6 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M20 20l-4-4",
  theme: "M12 3a9 9 0 1 0 9 9 7 7 0 0 1-9-9",
  logout: "M9 4H4v16h5M15 8l4 4-4 4M19 12H9",
  warning: "M12 3L2 20h20zM12 10v4M12 17v.1",
  ok: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M8 12l3 3 5-6",
  plus: "M12 5v14M5 12h14",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  play: "M7 5v14l12-7z",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icons[name] }));
