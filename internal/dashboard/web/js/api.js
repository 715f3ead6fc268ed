// Talks to the dashboard's API. The session token is kept in localStorage and
// sent as a header, so no other origin can make a browser use it.

const tokenKey = "weir.session";

export class APIError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// encode makes form data: an array repeats its name, and null is left out.
export function encode(values = {}) {
  const form = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    for (const item of [value].flat()) if (item != null) form.append(name, item);
  }
  return form;
}

async function send(path, options) {
  const headers = { "Weir-Session": localStorage.getItem(tokenKey) ?? "none" };
  const response = await fetch(`ui/api/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new APIError(0, "The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "login") dispatchEvent(new Event("signedout"));
  const body = await response.json().catch(() => ({}));
  throw new APIError(response.status, body.error?.message ?? `The server answered ${response.status}.`);
}

export const get = async (path, values, signal) => (await send(`${path}?${encode(values)}`, { signal })).json();

export const post = async (path, values) => (await send(path, { method: "POST", body: encode(values) })).json();

// lines yields each value of a JSON Lines response as it arrives.
export async function* lines(path, values, signal) {
  const response = await send(`${path}?${encode(values)}`, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const parts = (rest + chunk.value).split("\n");
    rest = parts.pop();
    for (const part of parts) yield JSON.parse(part);
  }
}

export async function logIn(credentials) {
  localStorage.setItem(tokenKey, (await post("login", credentials)).token);
}

export async function logOut() {
  await post("logout");
  localStorage.removeItem(tokenKey);
}

// poll runs load now, and again every everyMs until signal aborts. It passes
// report each outcome: an error, or null. It rests while the tab is hidden or
// wanted says no, and slows down for a slow server. It returns a function that
// runs load at once.
export function poll(signal, load, report, { everyMs = 2000, wanted = () => true } = {}) {
  let timer;
  let queue = Promise.resolve();
  async function turn() {
    clearTimeout(timer);
    if (signal.aborted) return;
    const started = performance.now();
    const failure = await load().then(() => null, (error) => error);
    if (signal.aborted) return;
    report(failure);
    timer = setTimeout(tick, Math.min(30_000, Math.max(everyMs, 10 * (performance.now() - started))));
  }
  function tick() {
    if (!document.hidden && wanted()) refresh();
    else if (!signal.aborted) timer = setTimeout(tick, everyMs);
  }
  // Loads take turns, so that an old answer never overwrites a newer one.
  const refresh = () => (queue = queue.then(turn));
  refresh();
  return refresh;
}
