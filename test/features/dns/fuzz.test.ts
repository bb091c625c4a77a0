/** Mutates well-formed messages. For a long run, set FUZZ_RUNS, and FUZZ_SEED for other cases. */
import dnsPacket, { type Answer, type RecordType } from 'dns-packet';
import fc from 'fast-check';
import * as v from 'valibot';
import { expect, it } from 'vitest';
import { CLASS_IN, type ResourceRecord } from '../../../src/features/dns/resolver/message.js';
import { readObservedAnswer } from '../../../src/features/dns/resolver/observed-answer.js';
import { REPLIES } from '../../../src/features/dns/resolver/protocol.js';
import { readQuery, writeQuery } from '../../../src/features/dns/resolver/query.js';
import { readMessage } from '../../../src/features/dns/resolver/read-message.js';
import { frame } from '../../../src/features/dns/resolver/tcp-frames.js';
import { writeReply } from '../../../src/features/dns/resolver/write-reply.js';
import { a, cname, edns, query } from './mock-dns.js';

const runs = { numRuns: Number(process.env.FUZZ_RUNS ?? 5000), seed: Number(process.env.FUZZ_SEED ?? 1) };
const timeout = 60_000 + 5 * runs.numRuns;

const names = fc.constantFrom(
  'a.example',
  'A.Example',
  'b.example',
  `${'x'.repeat(63)}.a.example`,
  '_s._tcp.b',
);
const types = fc.constantFrom<RecordType>('A', 'A', 'AAAA', 'MX', 'CNAME', 'SRV');
const records = fc
  .tuple(names, names, fc.nat())
  .chain(([name, target, ttl]) =>
    fc.constantFrom<Answer>(
      a(name, '192.0.2.1', ttl),
      cname(name, target, ttl),
      { type: 'AAAA', name, ttl, data: '2001:db8::1' },
      { type: 'MX', name, data: { exchange: target } },
      { type: 'SRV', name, data: { port: 1, target } },
      { type: 'SOA', name, data: { mname: target, rname: name } },
      { type: 'TXT', name, data: target },
    ),
  );
const queries = fc
  .tuple(names, types, fc.boolean())
  .map(([name, type, extended]) => query(name, type, { additionals: extended ? [edns(1232)] : [] }));
const answers = fc.tuple(names, types, fc.array(records, { maxLength: 8 })).map(([name, type, answers]) => {
  const plain = query(name, type, { type: 'response', answers });
  return [plain, rewrite(plain, 0xffff) as Buffer];
});

/** The resolver's own encoding, which has compression pointers. */
function rewrite(bytes: Buffer, maxReplyBytes: number): Buffer | undefined {
  const message = readMessage(bytes);
  const answers = message?.answers.filter((record) => record.class === CLASS_IN);
  return message && writeReply({ ...message, edns: false, maxReplyBytes }, { rcode: 0, answers });
}

function mutated(originals: fc.Arbitrary<Buffer>): fc.Arbitrary<Buffer> {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 12, 0x2e, 63, 64, 0xc0, 0xff));
  const edit = fc.tuple(fc.constantFrom('set', 'set', 'set', 'insert', 'remove', 'cut'), fc.nat(), byte);
  const edited = fc.tuple(originals, fc.array(edit, { maxLength: 4 })).map(([original, edits]) => {
    const bytes = [...original];
    for (const [kind, position, value] of edits) {
      const at = position % (bytes.length + 1);
      if (kind === 'cut') bytes.length = at;
      else bytes.splice(at, kind === 'insert' ? 0 : 1, ...(kind === 'remove' ? [] : [value]));
    }
    return Buffer.from(bytes);
  });
  const noise = fc.uint8Array({ maxLength: 80, size: 'max' }).map((bytes) => Buffer.from(bytes));
  return fc.oneof({ arbitrary: edited, weight: 9 }, { arbitrary: noise, weight: 1 });
}

it('lets only the name that was judged go upstream', { timeout }, () => {
  let accepted = 0;
  const holds = (bytes: Buffer) => {
    const read = readQuery(bytes, 'udp');
    if (!read) return;
    const reply = writeReply(read.envelope, { rcode: 'rcode' in read ? read.rcode : 0 });
    expect(reply.length).toBeLessThanOrEqual(512);
    expect(reply.readUInt16BE(0)).toBe(bytes.readUInt16BE(0));
    if (!('lookup' in read)) return;
    accepted++;
    // The resolver never looks inside EDNS options, and dns-packet throws on bad ones.
    const withoutEdns = Buffer.from(bytes).fill(0, 10, 12);
    expect(dnsPacket.decode(withoutEdns).questions?.[0]?.name.toLowerCase()).toBe(read.lookup.name);
    expect(readQuery(writeQuery(read.lookup, 1, true), 'udp')).toMatchObject({ lookup: read.lookup });
  };
  fc.assert(fc.property(mutated(queries), holds), runs);
  expect(accepted).toBeGreaterThan(runs.numRuns / 20);
});

it('reads any answer into what the daemon accepts, and writes it back unchanged', { timeout }, () => {
  const canonical = (record: ResourceRecord) =>
    JSON.stringify([record.type, record.ttl, record.labels, record.data]).toLowerCase();
  let withAddresses = 0;
  const holds = (bytes: Buffer) => {
    for (const [input, protocol] of [
      [bytes, 'udp'],
      [bytes, 'tcp'],
      [frame(bytes), 'tcp'],
    ] as const) {
      const resolution = readObservedAnswer(input, protocol);
      const answer = resolution && { ...resolution, searchDomains: [] };
      expect(v.parse(REPLIES.decode, answer)).toEqual(answer);
      if (protocol === 'udp' && resolution?.addresses.length) withAddresses++;
    }
    const rewritten = rewrite(bytes, 512);
    if (!rewritten) return;
    expect(rewritten.length).toBeLessThanOrEqual(512);
    const reread = readMessage(rewritten);
    expect(reread?.intact).toBe(true);
    const original = readMessage(bytes)?.answers.filter((record) => record.class === CLASS_IN);
    expect(reread?.answers.map(canonical)).toEqual(original?.slice(0, reread?.answers.length).map(canonical));
  };
  fc.assert(fc.property(mutated(answers.chain((forms) => fc.constantFrom(...forms))), holds), runs);
  expect(withAddresses).toBeGreaterThan(runs.numRuns / 100);
});
