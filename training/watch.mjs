// Runs in the guest. For each line of input it prints, as one line, all that the sensor has seen since the last.
import { createInterface } from 'node:readline';

const { Sensor } = await import(process.argv[2]);
const sensor = new Sensor();
const take = () => sensor.take(100_000);
let seen = [];
setInterval(() => {
  seen = seen.concat(take());
}, 1000).unref();
for await (const _ of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(seen.concat(take())));
  seen = [];
}
