// A line chart of recent samples. Pointing at it shows the values at that moment.

import { h, svg, update } from "./dom.js";
import { duration } from "./format.js";

const spansMs = [30_000, 60_000, 120_000, 300_000, 600_000];
export const historyMs = spansMs.at(-1);

// ceiling returns an axis top whose half is also a round number, in units that
// are powers of base.
function ceiling(max, base) {
  if (max <= 2) return 2;
  const unit = base ** Math.floor(Math.log(max) / Math.log(base));
  const decade = unit * 10 ** Math.floor(Math.log10(max / unit));
  return Math.min(unit * base, decade * [1, 2, 3, 4, 6, 8, 10].find((step) => decade * step >= max));
}

// runs splits samples wherever the value is missing, so that gaps stay gaps.
function runs(samples, name) {
  const all = [[]];
  for (const sample of samples) {
    if (sample[name] == null) all.push([]);
    else all.at(-1).push(sample);
  }
  return all.filter((run) => run.length > 0);
}

// A series is {name, label, tone}; a sample is {time, [name]: number}.
export function chart(title, series, format, base = 1000) {
  const legend = h("div.row.legend");
  const [yAxis, xAxis] = [h("div.y-axis"), h("div.x-axis")];
  const plot = svg("svg", {
    viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true",
    onpointermove: (event) => point(event.offsetX / plot.clientWidth),
    onpointerleave: () => point(null),
  });
  let samples = [];
  let pointer = null;

  function point(fraction) {
    pointer = fraction;
    draw();
  }

  function draw() {
    const last = samples.at(-1);
    if (!last) return;
    const span = spansMs.find((ms) => ms >= last.time - samples[0].time) ?? historyMs;
    const top = ceiling(Math.max(...samples.flatMap((s) => series.map(({ name }) => s[name] ?? 0))), base);
    const x = (sample) => 100 - (100 * (last.time - sample.time)) / span;
    const chosen = pointer === null ? last : (samples.find((s) => x(s) >= 100 * pointer) ?? last);
    const paths = series.map(({ name, tone }) => runs(samples, name).map((run) => {
      const line = `M${run.map((s) => `${x(s).toFixed(2)} ${(100 - (100 * s[name]) / top).toFixed(2)}`).join("L")}h0`;
      return [
        svg("path", { class: `area ${tone}`, d: `${line}V100H${x(run[0])}z` }),
        svg("path", { class: `line ${tone}`, d: line }),
      ];
    }));
    update(plot, svg("path", { class: "rules", d: "M0 0h100M0 50h100M0 100h100" }), paths.reverse(),
      pointer !== null && svg("path", { class: "cursor", d: `M${x(chosen)} 0v100` }));
    update(yAxis, [top, top / 2, 0].map((n) => h("span", {}, n ? format(n) : "0")));
    update(xAxis, [`${duration(span)} ago`, `${duration(span / 2)} ago`, "now"].map((text) => h("span", {}, text)));
    update(legend, series.map(({ name, label, tone }) =>
      h("span", { class: tone }, `${label} `, h("b", {}, chosen[name] == null ? "–" : format(chosen[name])))));
  }

  return {
    element: h("section.card.chart", { "aria-label": title },
      h("h2", {}, title), legend, h("div.plot", { "aria-hidden": "true" }, yAxis, plot, xAxis)),
    set(latest) {
      samples = latest;
      draw();
    },
  };
}
