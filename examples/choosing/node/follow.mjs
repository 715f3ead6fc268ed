// XREAD: every reader sees every entry, and keeps its own place.
import { createClient } from "redis";

const client = await createClient({ url: process.env.WEIR_URL }).connect();

await client.sendCommand(["WEIR.STREAM", "SET", "prices", "MAXAGE", String(24 * 3600 * 1000)]);
for (const price of ["tea 3", "tea 4"]) await client.xAdd("prices", "*", { price });

// A real reader loops for ever, and stores its position with its results.
let position = "0";
for (let reply; (reply = await client.xRead({ key: "prices", id: position }, { COUNT: 100, BLOCK: 100 })); ) {
  for (const { id, message } of reply[0].messages) {
    console.log(message.price);
    position = id;
  }
}
await client.close();
