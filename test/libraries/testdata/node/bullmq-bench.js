// The load for the bullmq row of bench/. It warms up and prints how many jobs
// that took. Then it reads a duration in milliseconds, adds and runs jobs for
// that long, finishes them, and prints how many.
import { once } from 'node:events';
import { Queue, Worker } from 'bullmq';
import { connection } from './common.js';

const concurrency = 32;
const data = { type: 'order.shipped', payload: 'x'.repeat(100) };
const queue = new Queue('bench', { connection });
const worker = new Worker('bench', async () => {}, { connection, concurrency });
let completed = 0;
worker.on('completed', () => completed++);

async function load(durationMs) {
  const deadline = Date.now() + durationMs;
  let added = 0;
  completed = 0;
  const produce = async () => {
    for (; Date.now() < deadline; added++) await queue.add('order', data);
  };
  await Promise.all(Array.from({ length: concurrency }, produce));
  while (completed < added) await once(worker, 'completed');
  console.log(added);
}

await load(1000);
await load(Number(await once(process.stdin, 'data')));
process.exit(0);
