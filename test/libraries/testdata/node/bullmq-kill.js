// The broker is killed while jobs are added, and again while they run.
import assert from 'node:assert/strict';
import { Queue, Worker } from 'bullmq';
import { connection, until } from './common.js';

const jobs = 3000;
const queue = new Queue('kill', { connection });
queue.on('error', () => {});
for (let n = 0; n < jobs; n++) {
  if (n === jobs / 3) console.log('kill');
  // The ID makes it harmless for the client to resend an add whose reply was lost.
  await queue.add('double', { n }, { jobId: `job-${n}` });
}

// A job whose delivery was lost stays locked until it counts as stalled. By
// default that takes up to a minute, so only those settings are changed.
const impatient = { lockDuration: 2000, stalledInterval: 500, maxStalledCount: 100 };
let started = 0;
const worker = new Worker(
  'kill',
  async (job) => {
    if (++started === jobs / 3) console.log('kill');
    return 2 * job.data.n;
  },
  { connection, concurrency: 16, ...impatient },
);
worker.on('error', () => {});

await until(async () => (await queue.getCompletedCount()) === jobs);
const results = (await queue.getCompleted()).map((job) => job.returnvalue).sort((a, b) => a - b);
assert.deepEqual(results, Array.from({ length: jobs }, (_, n) => 2 * n));
assert.equal(await queue.getJobCountByTypes(), jobs);
process.exit(0);
