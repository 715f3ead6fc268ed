// The frame around the pages, and the router. A page is a function that takes
// a page object (see visit) and returns its elements.

import { get, logOut, poll } from "./api.js";
import { h, icon, update } from "./dom.js";
import { channelsPage } from "./pages/channels.js";
import { deadLettersPage, deadStreamPage } from "./pages/dead.js";
import { groupPage } from "./pages/group.js";
import { groupsPage } from "./pages/groups.js";
import { loginPage } from "./pages/login.js";
import { overviewPage } from "./pages/overview.js";
import { streamPage } from "./pages/stream.js";
import { streamsPage } from "./pages/streams.js";
import { button, empty, href, iconButton, toast } from "./widgets.js";

const sections = [
  { label: "Overview", icon: "overview", pages: { "": overviewPage } },
  { label: "Streams", icon: "streams", pages: { streams: streamsPage, stream: streamPage } },
  { label: "Groups", icon: "groups", pages: { groups: groupsPage, group: groupPage } },
  { label: "Dead letters", icon: "dead", pages: { dead: deadLettersPage, letters: deadStreamPage } },
  { label: "Channels", icon: "channels", pages: { channels: channelsPage } },
];

const app = document.getElementById("app");
const root = document.documentElement;
const brand = () => h("a.brand", { href: href("") }, h("img", { src: "ui/logo.svg", alt: "" }), "Weir");
let session;
let leave = new AbortController();

function toggleTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("weir.theme", root.dataset.theme);
}

function frame() {
  const main = h("main", { tabindex: -1 });
  const signOut = () => logOut().then(() => location.reload(), (error) => toast(error.message, "red"));
  return h("div.frame", {},
    button("Skip to content", () => main.focus(), ".skip"),
    h("header.side", {}, h("div", {},
      brand(),
      h("nav.menu", { "aria-label": "Sections" },
        sections.map((s) => h("a", { href: href(Object.keys(s.pages)[0]) }, icon(s.icon), s.label))),
      h("div.account", {},
        h("p", {}, h("b", {}, session.server), session.user),
        iconButton("theme", "Switch between light and dark", toggleTheme),
        session.user && iconButton("logout", "Log out", signOut)))),
    main);
}

// visit returns what a page needs while it is on show, and the element in
// which the failures of its loads appear.
function visit(path, params, signal) {
  const alert = h("p.error", { role: "alert" });
  const failures = new Map();
  const refreshers = [];
  const page = {
    params,
    signal,
    weir: session.weir,
    get: (name, values) => get(name, values, signal),
    refresh: () => refreshers.forEach((refresh) => refresh()),
    // watch keeps running load until the reader leaves.
    watch(load, options) {
      const report = (error) => {
        failures.set(load, error?.message);
        update(alert, [...failures.values()].find(Boolean));
      };
      refreshers.push(poll(signal, load, report, options));
    },
    // remember changes the address without leaving the page.
    remember(name, value) {
      if (value) params.set(name, value);
      else params.delete(name);
      history.replaceState(null, "", href(path, Object.fromEntries(params)));
    },
  };
  return { page, alert };
}

function route() {
  leave.abort();
  leave = new AbortController();
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  const section = sections.find((s) => Object.hasOwn(s.pages, path));
  app.querySelectorAll(".menu a").forEach((link, i) => (link.ariaCurrent = sections[i] === section ? "page" : null));
  const { page, alert } = visit(path, new URLSearchParams(query), leave.signal);
  const content = section ? section.pages[path](page) : [empty("There is no such page.")];
  app.querySelector("main").replaceChildren(alert, ...content.filter(Boolean));
}

async function start() {
  try {
    session = await get("session");
  } catch (error) {
    if (error.status === 401) return;
    app.replaceChildren(h("main.login", {}, brand(), h("p.error", { role: "alert" }, `${error.message} Trying again…`)));
    setTimeout(start, 2000);
    return;
  }
  app.replaceChildren(frame());
  route();
}

addEventListener("signedout", () => {
  session = null;
  leave.abort();
  if (!app.querySelector(".login form")) app.replaceChildren(loginPage(brand()));
  app.querySelector("[type=password]").focus();
});

addEventListener("hashchange", () => {
  if (!session) return;
  route();
  scrollTo(0, 0);
  app.querySelector("main").focus({ preventScroll: true });
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  app.querySelector("[type=search]")?.focus();
});

root.dataset.theme = localStorage.getItem("weir.theme") ?? "";
start();
