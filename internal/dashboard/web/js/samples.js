// Turns the server's counters into the samples that the overview charts. They
// live as long as the tab does.

import { historyMs } from "./chart.js";

const maxGapMs = 35_000;

export const samples = [];
let previous;

// syncTimes gives the mean sync time between two readings, and the bound of the
// histogram bucket that holds their 99th percentile.
function syncTimes(before, now) {
  const syncs = now.log_syncs - before.log_syncs;
  if (syncs <= 0) return {};
  const bucket = now.log_sync_buckets?.find((b, i) => b.count - before.log_sync_buckets[i].count >= 0.99 * syncs);
  return { syncMean: (now.log_sync_usec - before.log_sync_usec) / syncs, syncP99: bucket?.max_usec };
}

function rates(before, now, seconds) {
  const rate = (read) => (read(now) >= read(before) ? (read(now) - read(before)) / seconds : null);
  return {
    added: rate((s) => s.entries_added),
    acked: rate((s) => s.entries_acked),
    published: rate((s) => s.messages_published),
    commands: rate((s) => s.commands),
    ...(now.weir && before.weir && syncTimes(before.weir, now.weir)),
  };
}

export function record({ stats, survey }) {
  const time = Date.parse(stats.time);
  const sample = { time, lag: survey?.lag, pending: survey?.pending };
  if (stats.product) Object.assign(sample, { memory: stats.memory_bytes, disk: stats.weir?.disk_used_bytes });
  const elapsedMs = time - previous?.time;
  if (elapsedMs > maxGapMs || elapsedMs <= 0 || stats.run_id !== previous?.stats.run_id) {
    samples.push({ time });
  } else if (stats.product) {
    Object.assign(sample, rates(previous.stats, stats, elapsedMs / 1000));
  }
  previous = { time, stats };
  samples.push(sample);
  while (time - samples[0].time > historyMs) samples.shift();
}
