// Runs in the guest, inside the mocks' network namespace.
import { createServer } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DnsMock } from './dns.js';
import { ModelMock } from './model.js';
import { type Controls, controlSocket } from './protocol.js';
import { WebMock } from './web.js';

const dns = new DnsMock();
const model = new ModelMock();
const web = new WebMock(model);

const controls: Controls = {
  reset() {
    dns.reset();
    model.reset();
    web.useCertificate(null);
    web.httpsForward = null;
    controls.clearLogs();
  },
  clearLogs() {
    dns.queries = [];
    web.received = [];
    model.requests = [];
  },
  setDns: (names) => dns.set(names),
  setDnsFaults(faults) {
    dns.faults = faults;
  },
  scriptModel(script) {
    model.script = script;
  },
  useCertificate: (certificate) => web.useCertificate(certificate),
  forwardHttps(port) {
    web.httpsForward = port;
  },
  dnsQueries: () => dns.queries,
  received: () => web.received,
  modelRequests: () => model.requests,
};

async function control(message: string): Promise<string> {
  // Traffic that has already arrived gets logged first, so an empty log means that nothing came.
  await nextTurn();
  await nextTurn();
  const { name, args }: { name: keyof Controls; args: unknown[] } = JSON.parse(message);
  return JSON.stringify({ result: Reflect.apply(controls[name], controls, args) });
}

async function start(): Promise<void> {
  controls.reset();
  await Promise.all([dns.listen(), web.listen(), model.listen()]);
  createServer({ allowHalfOpen: true }, (socket) => {
    let message = '';
    socket.setEncoding('utf8').on('data', (text) => {
      message += text;
    });
    socket.on('end', async () => socket.end(await control(message)));
  }).listen(controlSocket);
}

void start();
