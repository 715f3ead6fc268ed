// Drives the server at the URL given with node-redis's default options.
import assert from "node:assert";
import { createClient } from "redis";

const client = await createClient({ url: process.argv[2] }).connect();
const other = await client.duplicate().connect();

await client.xGroupCreate("s", "g", "$", { MKSTREAM: true });
const waiting = other.xReadGroup("g", "a", { key: "s", id: ">" }, { BLOCK: 0 });
const id = await client.xAdd("s", "*", { f: "v" });
const messages = [{ id, message: { f: "v" } }];
assert.deepEqual(await waiting, [{ name: "s", messages }]);
assert.strictEqual(await client.xReadGroup("g", "a", { key: "s", id: ">" }, { BLOCK: 1 }), null);
assert.deepEqual((await client.xAutoClaim("s", "g", "b", 0, "0")).messages, messages);
assert.strictEqual((await client.xPendingRange("s", "g", "-", "+", 10))[0].deliveriesCounter, 2);
assert.strictEqual((await client.xInfoStream("s")).length, 1);
assert.strictEqual((await client.xInfoGroups("s"))[0].lag, 0);
assert.deepEqual(await client.multi().xAck("s", "g", id).xDel("s", id).exec(), [1, 1]);

for (const [subscribe, name, publish] of [
  ["subscribe", "a", "publish"],
  ["pSubscribe", "[b]", "publish"],
  ["sSubscribe", "c", "sPublish"],
]) {
  const { promise, resolve } = Promise.withResolvers();
  await other[subscribe](name, resolve);
  assert.strictEqual(await client[publish](name.replace(/\W/g, ""), "hello"), 1);
  assert.strictEqual(await promise, "hello");
}

await Promise.all([client.close(), other.close()]);
console.log("ok");
