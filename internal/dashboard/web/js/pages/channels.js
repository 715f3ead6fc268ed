import { lines, post } from "../api.js";
import { h, icon, update } from "../dom.js";
import { count, plural, time } from "../format.js";
import { payload } from "../payload.js";
import { pager, table } from "../table.js";
import { ask, badge, button, card, empty, field, filter, heading, iconButton, input, streamLink } from "../widgets.js";

const keptMessages = 100;

// listener shows the newest messages of one subscription at a time.
function listener(page) {
  const pattern = input("pattern", "*", { "aria-label": "Channel or pattern", required: true });
  const toggle = h("button", { "aria-pressed": "false" }, icon("play"), "Listen");
  const status = h("footer", { hidden: true });
  const list = table({
    key: (m) => m.number,
    columns: [
      { title: "Received", style: "narrow", fixed: true, cell: (m) => h("span.mono", {}, time(m.time).slice(11)) },
      { title: "Channel", style: "name", fixed: true, cell: (m) => h("bdi", {}, m.channel) },
      { title: "Message", style: "content", fixed: true, cell: (m) => payload(m) },
    ],
    whenEmpty: () => (stop ? empty("Waiting for a message…") : empty("Not listening.", "Listening subscribes, so publishers count one more receiver.")),
  });
  let stop = null;
  let serial = 0;

  function end() {
    stop?.abort();
    stop = null;
    toggle.ariaPressed = false;
  }

  async function listen(channel, isPattern) {
    end();
    stop = new AbortController();
    const signal = AbortSignal.any([page.signal, stop.signal]);
    let [messages, received, skipped] = [[], 0, 0];
    pattern.value = channel;
    toggle.ariaPressed = true;
    try {
      for await (const batch of lines("listen", { channel, pattern: isPattern }, signal)) {
        if (batch.error) throw new Error(batch.error);
        skipped += batch.skipped;
        const fresh = (batch.messages ?? []).map((m) => ({ ...m, number: serial++, time: Date.now() }));
        received += fresh.length + batch.skipped;
        messages = [...fresh.reverse(), ...messages].slice(0, keptMessages);
        list.set(messages);
        status.hidden = false;
        update(status, `${plural(received, "message")} on ${channel}`, skipped > 0 && `; ${count(skipped)} came too fast to show`);
      }
      throw new Error("The server ended the subscription.");
    } catch (error) {
      if (!signal.aborted) {
        end();
        status.hidden = false;
        update(status, h("span.toned.red", { role: "alert" }, error.message));
      }
    }
    if (!stop) list.set(messages);
  }

  function onsubmit(event) {
    event.preventDefault();
    if (stop) end();
    else listen(pattern.value, /[*?[]/.test(pattern.value));
  }

  list.set([]);
  return { listen, element: card("Live messages", h("form.row", { onsubmit }, pattern, toggle), list.element, status) };
}

function publish(page) {
  ask(page, {
    title: "Publish a message",
    body: [field("Channel", input("channel", "", { required: true })), field("Message", h("textarea.mono", { name: "message", rows: 4 }))],
    verb: "Publish",
    act: async (values) => `Published to ${plural((await post("publish", values)).count, "subscriber")}.`,
  });
}

function capturesCard(page) {
  const add = () => ask(page, {
    title: "Capture channels",
    text: "Every message on a matching channel is also added to a stream, where it can be replayed.",
    body: h("div.fields", {},
      field("Channel pattern", input("pattern", "", { required: true, placeholder: "orders.*" })),
      field("Stream", input("key", "", { required: true }))),
    verb: "Capture",
    act: (capture) => post("capture", capture).then(() => "Capture added."),
  });
  const remove = (capture) => ask(page, {
    title: `Stop capturing ${capture.pattern}?`,
    text: "Later messages will not be kept. The stream and its entries stay.",
    verb: "Stop capturing",
    danger: true,
    act: () => post("uncapture", capture).then(() => "Capture removed."),
  });
  const captures = table({
    key: JSON.stringify,
    columns: [
      { title: "Pattern", style: "name", cell: (c) => h("bdi.mono", {}, c.pattern) },
      { title: "Into stream", style: "name", cell: (c) => streamLink(c.key) },
      { style: "actions", cell: (c) => iconButton("remove", `Stop capturing ${c.pattern}`, () => remove(c)) },
    ],
    whenEmpty: () => empty("No captures.", "A capture gives a channel a history."),
  });
  const pages = pager(page.refresh);
  page.watch(async () => {
    const list = await page.get("captures", { from: pages.cursor() });
    captures.set(list.items);
    pages.set(list);
  });
  return card("Captures", button([icon("plus"), "Add capture"], add), captures.element, pages.element);
}

export function channelsPage(page) {
  const live = listener(page);
  const channels = table({
    key: (c) => JSON.stringify([c.name, c.sharded]),
    columns: [
      { title: "Channel", style: "name", cell: (c) => [h("bdi", {}, c.name), c.sharded && [" ", badge("sharded")]] },
      { title: "Subscribers", style: "number", cell: (c) => count(c.subscribers) },
      { style: "actions", cell: (c) => !c.sharded && iconButton("play", `Listen to ${c.name}`, () => live.listen(c.name, false)) },
    ],
    whenEmpty: () => empty("No channels.", "A channel is listed while a client subscribes to it by name."),
  });
  const pages = pager(page.refresh);
  page.watch(async () => {
    const list = await page.get("channels", { q: page.params.get("q"), from: pages.cursor() });
    channels.set(list.items);
    pages.set(list);
  });
  const subscribers = h("section.card", { "aria-label": "Subscribers" },
    h("header", {}, filter(page, "Search channels", pages.reset)), channels.element, pages.element);
  return [
    heading({ title: "Channels", about: "Pub/Sub reaches whoever is listening at that moment." }, button("Publish", () => publish(page), ".primary")),
    page.weir ? h("div.pair", {}, subscribers, capturesCard(page)) : subscribers,
    live.element,
  ];
}
