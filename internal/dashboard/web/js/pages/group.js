import { post } from "../api.js";
import { h, update } from "../dom.js";
import { count, duration, entries, exactDuration, position } from "../format.js";
import { pager, table } from "../table.js";
import { alarming, ask, button, card, empty, fact, field, figure, heading, href, input, none, numberInput, streamLink } from "../widgets.js";
import { groupState } from "./groups.js";

const endOfStream = "18446744073709551615";

function figures(g) {
  const letters = h("a", { href: href("letters", { key: g.dead_letter_key }) }, g.dead_letter_key);
  return [
    figure("Lag", count(g.lag), g.weir?.waiting ? `${count(g.weir.waiting)} waiting their turn` : "not yet delivered"),
    figure("Pending", count(g.pending), g.pending ? `oldest ${duration(g.oldest_pending_ms)}` : "all acknowledged"),
    g.weir && [
      figure("Acknowledged", count(g.weir.acked), `of ${count(g.weir.delivered)} delivered`),
      figure("Redelivered", count(g.weir.redelivered), `${count(g.weir.dead_lettered)} given up on`),
    ],
    figure("Dead letters", alarming(g.dead_letters, "red"), g.dead_letters ? letters : "none waiting"),
  ];
}

const policyFacts = (p) => [
  fact("Redeliver after", exactDuration(p.ack_wait_ms)),
  fact("Backoff", p.backoff_base_ms && `${exactDuration(p.backoff_base_ms)} to ${exactDuration(p.backoff_max_ms)}`),
  fact("Maximum deliveries", p.max_deliveries),
  fact("Dead-letter stream", p.dead_letter),
  fact("Keep order by field", p.order_by),
  fact("Maximum pending", p.max_pending),
  fact("Remove consumers idle for", exactDuration(p.consumer_ttl_ms)),
];

function editPolicy(page, target, { weir: { policy: p }, dead_letter_key: deadKey }) {
  const durationInput = (name) => input(name, exactDuration(p[`${name}_ms`]));
  ask(page, {
    title: "Delivery policy",
    text: "Write durations as 30s or 1h30m. An empty box turns a rule off.",
    body: h("div.fields", {},
      field("Redeliver after", durationInput("ack_wait"), "If not acknowledged in this time."),
      field("Maximum deliveries", numberInput("max_deliveries", p.max_deliveries), "Then it becomes a dead letter."),
      field("First backoff", durationInput("backoff_base"), "An extra wait that grows each time."),
      field("Longest backoff", durationInput("backoff_max")),
      field("Dead-letter stream", input("dead_letter", p.dead_letter, { placeholder: !p.dead_letter && deadKey })),
      field("Keep order by field", input("order_by", p.order_by), "Equal values go out one at a time."),
      field("Maximum pending", numberInput("max_pending", p.max_pending)),
      field("Remove consumers idle for", durationInput("consumer_ttl"), "Their entries return to the group.")),
    verb: "Save policy",
    async act(policy) {
      await post("policy", { ...target, ...policy });
      return "Policy saved.";
    },
  });
}

function rewind(page, target) {
  const at = input("at", "", { required: true, placeholder: "2h" });
  const atField = field("Position", at, "An entry ID, a local time such as 2030-01-31 09:00, or an age such as 2h.");
  const choices = [["A position", ""], ["The start of the stream", "0"], ["The end of the stream", endOfStream]];
  const onchange = (event) => (atField.hidden = at.disabled = event.target.value !== "");
  ask(page, {
    title: "Rewind this group?",
    text: "Moving back delivers entries again, even acknowledged ones. Moving forward skips entries.",
    body: [field("Read next from", h("select", { name: "to", onchange }, choices.map(([label, value]) => h("option", { value }, label)))), atField],
    verb: "Rewind",
    danger: true,
    async act(values) {
      await post("rewind", { ...target, from: values.to || position(values.at) });
      return "Moved the group.";
    },
  });
}

function togglePause(page, target, paused) {
  ask(page, {
    title: paused ? "Resume this group?" : "Pause this group?",
    text: paused ? "Its consumers will receive entries again." : "Its consumers will receive nothing until you resume it. No entry is lost.",
    verb: paused ? "Resume" : "Pause",
    async act() {
      await post(paused ? "resume" : "pause", target);
      return paused ? "Resumed the group." : "Paused the group.";
    },
  });
}

function pendingCard(page, target, consumerNames) {
  const consumer = page.params.get("consumer");
  const onTicked = (describe) => () => ask(page, describe(pending.ticked().map((p) => p.id)));
  const claim = onTicked((id) => ({
    title: `Claim ${entries(id.length)}`,
    text: "The new owner finds them by reading its own pending list. The old owner may still be working on them.",
    body: [
      field("New owner", input("consumer", "", { required: true, list: "consumers" })),
      h("datalist", { id: "consumers" }, consumerNames().map((value) => h("option", { value }))),
    ],
    verb: "Claim",
    async act(values) {
      const claimed = await post("claim", { ...target, ...values, id });
      pending.untick();
      return `Claimed ${entries(claimed.count)}.`;
    },
  }));
  const acknowledge = onTicked((id) => ({
    title: `Acknowledge ${entries(id.length)}?`,
    text: "The group will count them as done and not deliver them again, whether or not they were processed.",
    verb: "Acknowledge",
    danger: true,
    act: async () => `Acknowledged ${entries((await post("ack", { ...target, id })).count)}.`,
  }));
  const bulk = [button("Claim", claim), button("Acknowledge", acknowledge, ".danger")];
  const pending = table({
    bulk,
    key: (p) => p.id,
    columns: [
      { title: "ID", cell: (p) => h("a.mono", { href: href("stream", { key: target.key, at: p.id, order: "oldest" }) }, p.id) },
      { title: "Consumer", style: "name", cell: (p) => p.consumer || none("released") },
      { title: "Since delivery", style: "number", cell: (p) => duration(p.idle_ms) },
      { title: "Deliveries", style: "number", cell: (p) => (p.deliveries > 1 ? alarming(p.deliveries, "amber") : p.deliveries) },
    ],
    whenEmpty: () => empty("Nothing is pending.", "Entries appear here between delivery and acknowledgement."),
  });
  const pages = pager(page.refresh);
  page.watch(async () => {
    const list = await page.get("pending", { ...target, consumer, from: pages.cursor() });
    pending.set(list.items);
    pages.set(list);
  });
  const everyone = consumer && h("a", { href: href("group", target) }, "Show all");
  return card(consumer ? `Pending entries of ${consumer}` : "Pending entries", [everyone, bulk], pending.element, pages.element);
}

export function groupPage(page) {
  const target = { key: page.params.get("key") ?? "", group: page.params.get("group") ?? "" };
  const [state, last, numbers, policy] = [h("span"), h("span"), h("dl.figures"), h("dl.facts")];
  const consumers = table({
    key: (c) => c.name,
    columns: [
      { title: "Name", style: "name", cell: (c) => h("a", { href: href("group", { ...target, consumer: c.name }) }, c.name) },
      { title: "Pending", style: "number", cell: (c) => count(c.pending) },
      { title: "Last seen", style: "number", cell: (c) => (c.idle_ms < 1000 ? "just now" : `${duration(c.idle_ms)} ago`) },
    ],
    whenEmpty: () => empty("No consumers.", "One appears when it first reads with XREADGROUP."),
  });
  const pages = pager(page.refresh);
  let latest;
  const pause = h("button", { disabled: true, onclick: () => togglePause(page, target, latest.group.weir.paused) }, "Pause");
  const edit = h("button", { disabled: true, onclick: () => editPolicy(page, target, latest.group) }, "Edit policy");

  page.watch(async () => {
    latest = await page.get("group", { ...target, from: pages.cursor() });
    const { group } = latest;
    pause.disabled = edit.disabled = false;
    update(pause, group.weir?.paused ? "Resume" : "Pause");
    update(state, groupState(group));
    update(last, "Delivered up to ", h("span.mono", {}, group.last_delivered_id));
    update(numbers, figures(group));
    update(policy, group.weir && policyFacts(group.weir.policy));
    consumers.set(latest.consumers.items);
    pages.set(latest.consumers);
  });

  const consumersCard = card("Consumers", null, consumers.element, pages.element);
  return [
    heading({ title: [target.group, " ", state], about: last, trail: [h("a", { href: href("groups") }, "Groups"), streamLink(target.key)] },
      page.weir && pause, button("Rewind", () => rewind(page, target))),
    numbers,
    page.weir ? h("div.pair", {}, consumersCard, card("Policy", edit, policy)) : consumersCard,
    pendingCard(page, target, () => latest?.consumers.items.map((c) => c.name) ?? []),
  ];
}
