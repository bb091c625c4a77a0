// Runs in the guest. For each line of input it prints, as one line, the sensor's records since the last.
import { createInterface } from 'node:readline';

const { Sensor } = await import(process.argv[2]);
const sensor = new Sensor();
for await (const _ of createInterface({ input: process.stdin }))
  console.log(sensor.take(100_000).toString('base64'));
