// Pub/Sub: a message reaches whoever is listening at that moment.
import { createClient } from "redis";

const client = await createClient({ url: process.env.WEIR_URL }).connect();

await client.publish("prices", "tea 3"); // nobody is listening, so this one is gone

const listener = await client.duplicate().connect();
let heard;
const message = new Promise((resolve) => (heard = resolve));
await listener.subscribe("prices", heard);
await client.publish("prices", "tea 4");
console.log(await message);
await Promise.all([client.close(), listener.close()]);
