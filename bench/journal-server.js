// The daemon's handlers for the journal, on another socket and with no kernel: journal-server.js JOURNAL SOCKET.
// It answers each message from its parent with what the last stretch of work cost it.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { Journal } from '../.cache/modules/core/journal/journal.js';
import { journalRequests } from '../.cache/modules/core/journal/requests.js';

const [file, socketPath] = process.argv.slice(2);
const journal = await Journal.open(file, { failed: console.error });
const requests = journalRequests({
  journal,
  pump: { settle: async () => {}, lost: () => 0, lostActivity: () => 0 },
});

const server = createServer(async (socket) => {
  const { request, body } = JSON.parse(String(await once(socket, 'data')));
  const send = (items) =>
    new Promise((resolve) =>
      socket.write(items.map((item) => `${JSON.stringify({ item })}\n`).join(''), resolve),
    );
  const exchange = { caller: { uid: 0 }, scope: {}, body, send, closed: new AbortController().signal };
  socket.end(`${JSON.stringify({ result: (await requests[request].answer(exchange)) ?? {} })}\n`);
});
await once(server.listen(socketPath), 'listening');

const delay = monitorEventLoopDelay({ resolution: 5 });
delay.enable();
let cpu = process.cpuUsage();
process.on('message', () => {
  const { user, system } = process.cpuUsage(cpu);
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  process.send({ cpuSeconds: (user + system) / 1e6, peakBytes, stallMs: delay.max / 1e6 });
  cpu = process.cpuUsage();
  delay.reset();
});
process.on('disconnect', () => process.exit());
process.send('ready');
