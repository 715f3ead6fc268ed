import assert from 'node:assert/strict';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { check, connection, until } from './common.js';

// withQueue gives body a queue of its own, and a way to start a worker on it.
function withQueue(name, body) {
  return check(name, async () => {
    const queue = new Queue(name, { connection });
    const events = new QueueEvents(name, { connection, lastEventId: '0' });
    const open = [events, queue];
    await events.waitUntilReady();
    const work = (processor, options) => open.unshift(new Worker(name, processor, { connection, ...options }));
    await body({ queue, events, work });
    for (const each of open) await each.close();
  });
}

await withQueue('events', async ({ queue, events, work }) => {
  const seen = [];
  for (const name of ['waiting', 'active', 'progress', 'completed']) events.on(name, () => seen.push(name));
  const data = { text: 'naïve / "quoted" 🙂', list: [1, 2.5, null] };
  await queue.add('echo', data);
  work(async (job) => {
    await job.updateProgress(50);
    await job.log('halfway');
    return job.data;
  });
  await until(() => seen.includes('completed'));
  assert.deepEqual(seen, ['waiting', 'active', 'progress', 'completed']);
  const [job] = await queue.getCompleted();
  assert.deepEqual(job.returnvalue, data);
  assert.deepEqual((await queue.getJobLogs(job.id)).logs, ['halfway']);
  assert.equal((await queue.getWorkers()).length, 1);
});

await withQueue('retry', async ({ queue, events, work }) => {
  work(async (job) => {
    if (job.attemptsMade < 2) throw new Error('on purpose');
    return job.attemptsMade;
  });
  const retried = await queue.add('flaky', {}, { attempts: 3, backoff: { type: 'exponential', delay: 20 } });
  assert.equal(await retried.waitUntilFinished(events), 2);
  const failed = await queue.add('flaky', {}, { attempts: 2 });
  await assert.rejects(failed.waitUntilFinished(events), /on purpose/);
  assert.equal(await queue.getFailedCount(), 1);
});

await withQueue('delay', async ({ queue, events, work }) => {
  work(async () => Date.now());
  const distant = await queue.add('distant', {}, { delay: 3_600_000 });
  const soon = await queue.add('soon', {}, { delay: 300 });
  assert.ok((await soon.waitUntilFinished(events)) >= soon.timestamp + 300);
  assert.equal(await distant.getState(), 'delayed');
  await distant.promote();
  await distant.waitUntilFinished(events);
});

await withQueue('priority', async ({ queue, work }) => {
  const priorities = [5, 1, 2_000_000, 3, 1];
  await queue.addBulk(priorities.map((priority, i) => ({ name: `${priority}/${i}`, data: {}, opts: { priority } })));
  const order = [];
  work(async (job) => order.push(job.name));
  await until(() => order.length === priorities.length);
  assert.deepEqual(order, ['1/1', '1/4', '3/3', '5/0', '2000000/2']);
});

await withQueue('flow', async ({ events, work }) => {
  const flows = new FlowProducer({ connection });
  const node = (n, children) => ({ name: 'sum', queueName: 'flow', data: { n }, children });
  const tree = await flows.add(node(1, [node(2, [node(3), node(4)]), node(5)]));
  work(async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data.n));
  assert.equal(await tree.job.waitUntilFinished(events), 15);
  await flows.close();
});

await withQueue('scheduler', async ({ queue, work }) => {
  work(async () => {}, { limiter: { max: 1, duration: 50 } });
  await queue.upsertJobScheduler('tick', { every: 100 });
  await until(async () => (await queue.getCompletedCount()) >= 3);
  assert.equal((await queue.getJobSchedulers()).length, 1);
  assert.ok(await queue.removeJobScheduler('tick'));
});

await withQueue('housekeeping', async ({ queue, work }) => {
  await queue.pause();
  for (const id of ['a', 'a', 'b', 'c']) await queue.add('once', {}, { deduplication: { id }, removeOnComplete: 2 });
  assert.equal(await queue.count(), 3);
  let done = 0;
  work(async () => done++);
  await queue.resume();
  await until(async () => done === 3 && (await queue.getActiveCount()) === 0);
  assert.equal((await queue.clean(0, 100, 'completed')).length, 2);
  await queue.obliterate();
  assert.equal(await queue.getJobCountByTypes(), 0);
});
