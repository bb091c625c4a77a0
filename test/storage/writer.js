// Writes to the journal and the receipts through the daemon's own stores, with limits that keep both pruning.
// It prints "begin" before each write, and what is stored after it.
// Usage: node writer.js COMPILED FOLDER kills|full-disk
import { execFileSync } from 'node:child_process';
import { readFileSync, writeSync } from 'node:fs';

const [compiled, folder, mode] = process.argv.slice(2);
const { RecoveringStore } = await import(`${compiled}/core/journal/recovering-store.js`);
const { NO_TOTALS } = await import(`${compiled}/core/journal/event.js`);
const { Ledger } = await import(`${compiled}/features/receipts/ledger.js`);
const { Signer } = await import(`${compiled}/features/receipts/chain/signing.js`);
const { event, exec, exit, machine, origin } = JSON.parse(readFileSync(`${folder}/samples.json`, 'utf8'));

const BATCH = 50;
const retention = { maxBytes: 1 << 20 };
const say = (line) => writeSync(1, `${JSON.stringify(line)}\n`);
const journal = new RecoveringStore(`${folder}/journal.db`, NO_TOTALS, (fault) => say({ fault }));
const ledger = new Ledger({
  file: `${folder}/receipts.db`,
  retention,
  signer: new Signer(readFileSync(new URL('fixtures/zero-1.key', import.meta.url))),
  machine: { ...machine, hostname: () => 'host' },
  epoch: 'one boot',
  observe: async () => {},
  failed: ({ message }) => say({ fault: message }),
});
let serial = ledger.progress.lastId;

function writeEvents() {
  const entries = Array.from({ length: 10 * BATCH }, (_, pid) => ({
    event: { ...event, pid },
    timeMs: Date.now(),
  }));
  say('begin');
  try {
    journal.use((store) => store.append({ entries, profiles: new Map() }, retention.maxBytes));
  } catch ({ message }) {
    say({ fault: message });
  }
  say({ lastEvent: journal.totals.lastEvent });
}

function add(records) {
  const [origins, users] = [new Map([[1, origin]]), new Map([[1000, 'dev']])];
  ledger.add({ records, origins, users, acts: [], lostRecords: 0, droppedRecords: 0, quotaLosses: [] });
}

async function writeReceipts() {
  const serials = Array.from({ length: BATCH }, () => ++serial);
  add(serials.flatMap((each) => [exec, exit].map((record) => ({ ...record, serial: each, pid: each }))));
  say('begin');
  await ledger.settle({});
  say({ head: ledger.store.head.last });
}

async function writeBoth() {
  writeEvents();
  await writeReceipts();
}

while (mode === 'kills') await writeBoth();

// A limit on file size stands in for a full disk, since it needs no mount.
const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${process.pid}`, `--fsize=${bytes}:`]);
const server = ++serial;
add([{ ...exec, serial: server }]);
await writeBoth();
limitFiles(40_000);
add([{ ...exit, serial: server }]);
await writeBoth();
await writeBoth();
limitFiles('unlimited');
await writeBoth();
ledger.close();
