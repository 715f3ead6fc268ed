import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { check, until, url } from './common.js';

const redis = new Redis(url);
const other = new Redis(url);

await check('pipelines and transactions', async () => {
  const replies = await redis.pipeline().set('n', 1).incr('n').hset('h', { a: 1 }).hgetall('h').exec();
  assert.deepEqual(replies.map(([, value]) => value), ['OK', 2, 1, { a: '1' }]);
  await redis.watch('n');
  await other.incr('n');
  assert.equal(await redis.multi().incr('n').exec(), null);
  assert.deepEqual(await redis.multi().incr('n').exec(), [[null, 4]]);
});

await check('binary values and scans', async () => {
  const bytes = Buffer.from([0, 255, 13, 10]);
  await redis.set('bytes', bytes);
  assert.deepEqual(await redis.getBuffer('bytes'), bytes);
  const keys = new Set((await redis.scanStream().toArray()).flat());
  assert.deepEqual([...keys].sort(), ['bytes', 'h', 'n']);
});

await check('a script wakes a blocked client, and is resent after a flush', async () => {
  redis.defineCommand('offer', { numberOfKeys: 1, lua: "return redis.call('RPUSH', KEYS[1], ARGV[1])" });
  const popped = other.blpop('list', 0);
  await until(async () => (await redis.info('clients')).includes('blocked_clients:1'));
  assert.equal(await redis.offer('list', 'a'), 1);
  assert.deepEqual(await popped, ['list', 'a']);
  await redis.script('FLUSH');
  assert.equal(await redis.offer('list', 'b'), 1);
});

await check('consumer groups', async () => {
  await redis.xgroup('CREATE', 's', 'g', '$', 'MKSTREAM');
  const id = await redis.xadd('s', '*', 'f', 'v');
  assert.deepEqual(await redis.xreadgroup('GROUP', 'g', 'c', 'STREAMS', 's', '>'), [['s', [[id, ['f', 'v']]]]]);
  assert.equal(await redis.xack('s', 'g', id), 1);
});

await check('keyspace events', async () => {
  await redis.config('SET', 'notify-keyspace-events', 'Ex');
  await other.psubscribe('__keyevent@0__:*');
  const event = once(other, 'pmessage');
  await redis.set('brief', 1, 'PX', 20);
  assert.deepEqual(await event, ['__keyevent@0__:*', '__keyevent@0__:expired', 'brief']);
});

await Promise.all([redis.quit(), other.quit()]);
