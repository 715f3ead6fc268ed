// Turns numbers into text for people.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

// Redis cannot always give a lag, which the API reports as -1.
export const count = (n) => (n < 0 ? "unknown" : whole.format(n));
export const compact = (n) => short.format(n);
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
export const entries = (n) => plural(n, "entry", "entries");

const threeDigits = (n) => +n.toPrecision(n < 1000 ? 3 : 4);

export const byteUnits = ["B", "KiB", "MiB", "GiB", "TiB"];

export function bytes(n) {
  let unit = 0;
  for (; n >= 1024 && unit < byteUnits.length - 1; unit++) n /= 1024;
  return `${threeDigits(n)} ${byteUnits[unit]}`;
}

export function micros(n) {
  if (n < 1000) return `${Math.round(n)} µs`;
  return n < 1e6 ? `${threeDigits(n / 1000)} ms` : `${threeDigits(n / 1e6)} s`;
}

function durationParts(ms) {
  return Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 }).flatMap(([unit, size]) => {
    const n = Math.floor(ms / size);
    ms -= n * size;
    return n ? [n + unit] : [];
  });
}

// exactDuration loses nothing, so it can fill a form. Zero, which means unset, is empty.
export const exactDuration = (ms) => durationParts(ms).join("");

export const duration = (ms) => durationParts(ms < 1000 ? ms : ms - (ms % 1000)).slice(0, 2).join(" ") || "0s";

// time writes a local time in the form that position reads.
export function time(when) {
  const date = new Date(when);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 23).replace("T", " ");
}

// idTime is empty for an ID that a producer chose and that is plainly no clock reading.
export function idTime(id) {
  const ms = parseInt(id, 10);
  return ms >= Date.UTC(2000) && ms < Date.UTC(2200) ? time(ms) : "";
}

// position resolves a date in the reader's time zone, which the server does
// not know. The server reads IDs and ages, and rejects anything else.
export function position(text) {
  const [, day, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[ T](.+))?$/i.exec(text.trim()) ?? [];
  const ms = Date.parse(`${day}T${clock}`);
  return day && ms >= 0 ? String(ms) : text;
}
