// A group: workers share the entries, and the server retries those that fail.
import { createClient } from "redis";

const client = await createClient({ url: process.env.WEIR_URL }).connect();

await client.xGroupCreate("orders", "billing", "0", { MKSTREAM: true }).catch((error) => {
  if (!error.message.startsWith("BUSYGROUP")) throw error;
});
await client.sendCommand(["WEIR.GROUP", "SET", "orders", "billing", "ACKWAIT", "30000",
  "BACKOFF", "10", "100", "MAXDELIVERIES", "3", "ORDERBY", "customer"]);

await client.xAdd("orders", "*", { customer: "ann", amount: "lots" });
await client.xAdd("orders", "*", { customer: "ann", amount: "5" });
await client.sendCommand(["WEIR.SCHEDULE", "orders", "IN", "50", "customer", "ann", "amount", "7"]);

// A real worker loops for ever. This one stops after a quiet second.
const read = () =>
  client.xReadGroup("billing", `worker-${process.pid}`, { key: "orders", id: ">" }, { COUNT: 10, BLOCK: 1000 });
for (let reply; (reply = await read()); ) {
  for (const { id, message: order } of reply[0].messages) {
    try {
      console.log(`charged ${BigInt(order.amount)}`);
    } catch {
      console.log("failed", order.amount);
      await client.sendCommand(["XNACK", "orders", "billing", "FAIL", "IDS", "1", id]);
      continue;
    }
    await client.xAck("orders", "billing", id);
  }
}

for (const { message: letter } of await client.xRange("orders:dead", "-", "+")) {
  console.log("dead", letter.amount, letter["weir.reason"]);
}
await client.close();
