import { chart } from "../chart.js";
import { h, icon, update } from "../dom.js";
import { bytes, compact, count, duration, entries, micros, plural } from "../format.js";
import { record, samples } from "../samples.js";
import { table } from "../table.js";
import { alarming, badge, card, figure, heading, href, none } from "../widgets.js";

const urgent = new Set(["disk-full", "member-down", "trimmed-unread", "dead-consumer"]);

function whereToFix({ kind, stream: key, group, consumer }) {
  if (kind === "member-down") return href("");
  if (kind === "dead-letters") return href("dead", { q: key });
  if (kind === "subscribers-dropped") return href("channels");
  if (group) return href("group", { key, group, consumer });
  return key ? href("stream", { key }) : href("streams");
}

const item = (tone, symbol, title, text, link) =>
  h("li", { class: tone }, icon(symbol), h("div", {}, h("b", {}, title), h("p.muted", {}, text)), link);

function findings(survey) {
  if (!survey) return item("", "search", "Looking at every stream…", "With many streams this takes a few seconds.");
  if (survey.problems === 0) {
    return item("green", "ok", "Nothing needs attention.", `Checked ${plural(survey.streams, "stream")} and ${plural(survey.groups, "group")}.`);
  }
  const rest = survey.problems - survey.findings.length;
  return [
    survey.findings.map((f) =>
      item(urgent.has(f.kind) ? "red" : "amber", "warning", f.problem, f.remedy, h("a", { href: whereToFix(f) }, "Open"))),
    rest > 0 && item("", "plus", `${count(rest)} more.`, "weir doctor lists them all."),
  ];
}

function figures({ stats, survey }) {
  const disk = stats.weir;
  return [
    survey && [
      figure("Streams", count(survey.streams), entries(survey.entries)),
      figure("Lag", count(survey.lag), `in ${plural(survey.groups, "group")}`),
      figure("Pending", count(survey.pending), survey.pending ? `oldest ${duration(survey.oldest_pending_ms)}` : "all acknowledged"),
      figure("Dead letters", alarming(survey.dead_letters, "red"), survey.dead_letters ? "waiting for you" : "none waiting"),
    ],
    stats.product && [
      figure("Clients", count(stats.clients), `${count(stats.blocked_clients)} blocked on a read`),
      disk
        ? figure("Disk", bytes(disk.disk_used_bytes), `${bytes(disk.disk_free_bytes)} free`)
        : figure("Memory", bytes(stats.memory_bytes), `on ${plural(stats.nodes, "node")}`),
    ],
  ];
}

function charts(weir) {
  const series = (name, label, tone) => ({ name, label, tone });
  const memory = series("memory", "Memory", "violet");
  return [
    // Other servers count commands, not the entries that they carry.
    chart(weir ? "Messages per second" : "Calls per second", [
      series("added", weir ? "Added" : "XADD", "teal"),
      series("acked", weir ? "Acknowledged" : "XACK", "blue"),
      series("published", weir ? "Published" : "PUBLISH", "violet"),
    ], compact),
    chart("Backlog", [series("lag", "Lag", "amber"), series("pending", "Pending", "blue")], compact),
    weir
      ? chart("Sync latency", [series("syncMean", "Mean", "teal"), series("syncP99", "99% within", "violet")], micros)
      : chart("Commands per second", [series("commands", "All commands", "teal")], compact),
    weir ? chart("Disk and memory", [series("disk", "Disk", "teal"), memory], bytes, 1024) : chart("Memory", [memory], bytes, 1024),
  ];
}

function membersCard() {
  const term = h("span");
  const members = table({
    key: (m) => m.node,
    whenEmpty: () => none(),
    columns: [
      { title: "Node", cell: (m) => String(m.node) },
      { title: "Role", cell: (m) => (m.role === "leader" ? badge(m.role, "green") : m.role) },
      { title: "State", cell: (m) => (m.connected ? "up" : badge("unreachable", "red")) },
      { title: "Address", cell: (m) => m.address || none() },
      { title: "Peer address", cell: (m) => m.peer_address },
      { title: "Lag in batches", style: "number", cell: (m) => count(m.lag) },
    ],
  });
  const element = card("Members", term, members.element);
  element.hidden = true;
  return {
    element,
    set(cluster) {
      element.hidden = !cluster;
      update(term, cluster && none(`term ${cluster.term}`));
      members.set(cluster?.members);
    },
  };
}

export function overviewPage(page) {
  const [uptime, status, numbers, list] = [h("span"), h("span.row"), h("dl.figures"), h("ul.findings")];
  const plots = charts(page.weir);
  const members = membersCard();
  page.watch(async () => {
    const overview = await page.get("overview");
    const { stats, survey } = overview;
    record(overview);
    update(uptime, stats.product ? `Up for ${duration(stats.uptime_ms)}` : "This user may not run INFO, which gives the rates.");
    update(status, survey?.age_ms > 10_000 && none(`as of ${duration(survey.age_ms)} ago`),
      survey?.problems > 0 && badge(plural(survey.problems, "item"), "amber"));
    update(numbers, figures(overview));
    update(list, findings(survey));
    members.set(stats.weir?.cluster);
    for (const plot of plots) plot.set(samples);
  }, { everyMs: 1000 });
  return [
    heading({ title: "Overview", about: uptime }),
    numbers,
    card("Needs attention", status, list),
    members.element,
    h("div.pair", {}, plots.map((plot) => plot.element)),
  ];
}
