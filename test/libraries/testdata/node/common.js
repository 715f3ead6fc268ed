import { setTimeout as sleep } from 'node:timers/promises';

export const url = process.env.BROKER_URL;
export const connection = { host: new URL(url).hostname, port: Number(new URL(url).port) };

// until waits for a condition. The Go test that runs the program holds the deadline.
export async function until(condition) {
  while (!(await condition())) await sleep(10);
}

// check prints each name first, so that the log shows which one hung.
export async function check(name, body) {
  console.log(name);
  await body();
}
