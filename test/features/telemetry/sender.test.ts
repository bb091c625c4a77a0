import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Journald } from '../../../src/features/telemetry/journald.js';
import { MAX_WAITING_CHARACTERS, MAX_WAITING_EVENTS } from '../../../src/features/telemetry/limits.js';
import { EventCounts } from '../../../src/features/telemetry/metrics/event-counts.js';
import { Outbox } from '../../../src/features/telemetry/outbox.js';
import { type Batch, type Delivery, Sender } from '../../../src/features/telemetry/sender.js';
import { event } from '../../core/journal/event.js';
import { newFolder } from '../receipts/support.js';

const inTree = (tree: number, changes = {}) => event({ neighbourhood: tree, lineage: [tree], ...changes });

function drained(outbox: Outbox) {
  const events = [];
  while (!outbox.isEmpty) events.push(...outbox.takeBatch());
  return events;
}

test('repeats within a second fold, and leave the journal its own event', () => {
  const outbox = new Outbox();
  const first = event();
  for (const each of [
    first,
    event({ time: '2026-01-01T00:00:00.900Z' }),
    event({ time: '2026-01-01T00:00:01.000Z' }),
  ])
    outbox.add(each);
  expect(drained(outbox).map(({ count }) => count)).toEqual([2, 1]);
  expect(first.count).toBe(1);
});

test("neither allowed acts nor one tree's flood take the room of another's denial", () => {
  const outbox = new Outbox();
  for (let pid = 0; pid < MAX_WAITING_EVENTS; pid++) outbox.add(inTree(1, { pid, verdict: 'allowed' }));
  for (let pid = 0; pid < MAX_WAITING_EVENTS; pid++) outbox.add(inTree(2, { pid }));
  expect([1, 2, 3].map((tree) => outbox.add(inTree(tree)))).toEqual([true, false, true]);
});

test.for([1, 8000])('many trees with targets of %i characters stay within the bounds', (length) => {
  const outbox = new Outbox();
  for (let tree = 0; tree < 11_000; tree++) outbox.add(inTree(tree, { target: 'x'.repeat(length) }));
  const { length: kept } = drained(outbox);
  expect(kept).toBeGreaterThan(900);
  expect(kept).toBeLessThanOrEqual(Math.min(MAX_WAITING_EVENTS, MAX_WAITING_CHARACTERS / length));
  expect(outbox.add(inTree(1, { verdict: 'allowed' }))).toBe(true);
});

test('through an outage, every event is sent once and in order, or is counted as dropped', async () => {
  const taken: number[] = [];
  const ids: string[] = [];
  const deliver = async ({ id, events }: Batch): Promise<Delivery> => {
    if (ids.push(id) <= 3) throw new Error('away');
    taken.push(...events.map(({ pid }) => pid));
    return { kind: 'delivered', refused: 0 };
  };
  const sender = new Sender({ pauseMs: 0, deliver, close() {} }, { first: 2, most: 8 });
  for (let pid = 0; pid < 20_000; pid++) sender.add(event({ pid }));
  await vi.waitFor(() => expect(sender.waiting()).toBe(0), 30_000);
  expect(new Set(ids.slice(0, 4)).size).toBe(1);
  expect(taken).toEqual(Array.from({ length: taken.length }, (_, pid) => pid));
  expect(sender.counts).toEqual({ sent: taken.length, overflowed: 20_000 - taken.length, refused: 0 });
  expect(sender.counts.overflowed).toBeGreaterThan(0);
  expect(sender.problem).toBeUndefined();
});

test('the metrics have only so many series, and still add up', () => {
  const counts = new EventCounts();
  for (let rule = 0; rule < 3000; rule++) counts.add(event({ rule: String(rule), count: 2 }));
  expect(counts.samples()).toHaveLength(1001);
  expect(counts.samples().reduce((sum, { value }) => sum + value, 0)).toBe(6000);
});

test('journald gets one whole line for each event, once it is there and again after it hangs up', async () => {
  const path = join(newFolder(), 'stdout');
  const sender = new Sender(new Journald(path), { first: 10, most: 10 });
  const forged = '/a\n<0>{"verdict":"allowed"}\r\0\x1b\u0085\u2028';
  sender.add(event({ target: forged }));
  sender.add(event({ verdict: 'would-deny', target: '\x01'.repeat(9000), exe: '\x02'.repeat(9000) }));
  await vi.waitFor(() => expect(sender.problem).toContain('ENOENT'), 30_000);

  const streams: { socket: Socket; text: string }[] = [];
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const stream = { socket: socket.end(), text: '' };
    socket.setEncoding('utf8').on('data', (text) => {
      stream.text += text;
    });
    streams.push(stream);
  });
  onTestFinished(() => void server.close());
  await once(server.listen(path), 'listening');
  const linesOf = (index: number) => streams[index]?.text.split('\n') ?? [];
  await vi.waitFor(() => expect(linesOf(0)).toHaveLength(10), 30_000);
  const [first = '', second = ''] = linesOf(0).slice(7);
  expect(linesOf(0).slice(0, 7)).toEqual(['agentguard-events', '', '6', '1', '0', '0', '0']);
  expect(first).toMatch(/^<4>[ -~]+$/);
  expect(JSON.parse(first.slice(3))).toEqual(event({ target: forged }));
  expect(JSON.parse(second.replace(/^<5>/, '')).target).toContain('…');
  expect(Buffer.byteLength(second)).toBeLessThan(48 * 1024);

  streams[0]?.socket.destroy();
  sender.add(event({ pid: 7 }));
  await vi.waitFor(() => expect(linesOf(1)[7]).toContain('"pid":7'), 30_000);
  expect(await sender.close()).toBe(0);
  expect(sender.counts.sent).toBe(3);
});
