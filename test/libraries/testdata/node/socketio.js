// Two Socket.IO servers, with one client each, share nothing but the broker.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import * as pubsub from '@socket.io/redis-adapter';
import * as streams from '@socket.io/redis-streams-adapter';
import { Redis } from 'ioredis';
import { Server } from 'socket.io';
import { io } from 'socket.io-client';
import { check, until, url } from './common.js';

const adapters = {
  'Pub/Sub adapter': () => pubsub.createAdapter(new Redis(url), new Redis(url)),
  'sharded Pub/Sub adapter': () => pubsub.createShardedAdapter(new Redis(url), new Redis(url)),
  'streams adapter': () => streams.createAdapter(new Redis(url)),
};

async function start(adapter, room) {
  const http = createServer().listen(0, '127.0.0.1');
  await once(http, 'listening');
  const server = new Server(http, { adapter: adapter() });
  server.on('connection', (socket) => socket.join(room));
  const client = io(`http://127.0.0.1:${http.address().port}`);
  const received = [];
  client.on('news', (item) => received.push(item));
  client.on('question', (answer) => answer(room));
  await once(client, 'connect');
  return { server, client, received };
}

for (const [name, adapter] of Object.entries(adapters)) {
  await check(name, async () => {
    const [a, b] = [await start(adapter, 'a'), await start(adapter, 'b')];
    // Adapters subscribe in the background. They are ready once they find each other.
    for (const { server } of [a, b]) {
      await until(async () => (await server.fetchSockets().catch(() => [])).length === 2);
    }

    a.server.to('b').emit('news', 'for b');
    await until(() => b.received.length === 1);
    const items = [Buffer.from([0, 255]), ...Array(100).keys()];
    for (const item of items) a.server.emit('news', item);
    await until(() => a.received.length >= items.length && b.received.length > items.length);
    assert.deepEqual(a.received, items);
    assert.deepEqual(b.received, ['for b', ...items]);

    assert.deepEqual((await b.server.timeout(60_000).emitWithAck('question')).sort(), ['a', 'b']);
    for (const { server, client } of [a, b]) {
      client.close();
      await server.close();
    }
  });
}
process.exit(0);
