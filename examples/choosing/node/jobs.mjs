// A list: each job goes to one worker, and a second list holds it meanwhile.
import { createClient } from "redis";

const client = await createClient({ url: process.env.WEIR_URL }).connect();

await client.rPush("jobs", ["resize a.png", "resize b.png"]);

// After a crash, it is up to you to move what is left in jobs:taken back.
for (let job; (job = await client.blMove("jobs", "jobs:taken", "LEFT", "RIGHT", 0.1)); ) {
  console.log(job);
  await client.lRem("jobs:taken", 1, job);
}
await client.close();
