import { createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import dnsPacket, { type Answer, type Packet, type Question } from 'dns-packet';
import { bindUdp, destinationOf, listenEverywhere } from './listen.js';
import { hosts, ports, resolvers } from './network.js';
import type { DnsEntry, DnsFaults, DnsQuery } from './protocol.js';

const nameError = 3;
const longestChain = 32;
const plainUdpBytes = 512;

export class DnsMock {
  queries: DnsQuery[] = [];
  faults: DnsFaults = {};
  readonly #entries = new Map<string, DnsEntry>();
  readonly #turns = new Map<string, number>();

  reset(): void {
    this.faults = {};
    this.#entries.clear();
    this.#turns.clear();
    for (const [name, { v4, v6 }] of Object.entries(hosts)) this.#entries.set(name, { a: [v4], aaaa: [v6] });
  }

  set(names: Record<string, DnsEntry | null>): void {
    for (const [name, entry] of Object.entries(names)) {
      if (entry) this.#entries.set(name.toLowerCase(), entry);
      else this.#entries.delete(name.toLowerCase());
    }
  }

  async listen(): Promise<void> {
    for (const to of Object.values(resolvers).flatMap(({ v4, v6 }) => [v4, v6])) {
      const socket = await bindUdp(to, ports.dns);
      socket.on('message', async (bytes, sender) => {
        const response = await this.#respond(bytes, 'udp', to);
        if (response) socket.send(dnsPacket.encode(response), sender.port, sender.address);
      });
    }
    await listenEverywhere(
      createServer((socket) => this.#serveStream(socket)),
      ports.dns,
    );
  }

  #serveStream(socket: Socket): void {
    const { to } = destinationOf(socket);
    let pending = Buffer.alloc(0);
    socket.on('data', (chunk) => {
      pending = Buffer.concat([pending, chunk]);
      while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE()) {
        const end = 2 + pending.readUInt16BE();
        void this.#respond(pending.subarray(2, end), 'tcp', to).then((response) => {
          if (response) socket.write(dnsPacket.streamEncode(response));
        });
        pending = pending.subarray(end);
      }
    });
  }

  async #respond(bytes: Buffer, transport: DnsQuery['transport'], to: string): Promise<Packet | undefined> {
    const query = decode(bytes);
    const question = query?.questions?.[0];
    this.queries.push({ name: question?.name ?? '', type: question?.type ?? '', transport, to });
    if (!query || !question) return undefined;

    const { silent, delayMs, truncate } = { ...this.faults, ...this.#find(question.name) };
    if (silent) return undefined;
    if (delayMs) await sleep(delayMs);

    const flags = dnsPacket.RECURSION_DESIRED | dnsPacket.RECURSION_AVAILABLE;
    const header: Packet = { type: 'response', id: query.id, questions: [question] };
    const truncated = { ...header, flags: flags | dnsPacket.TRUNCATED_RESPONSE };
    if (transport === 'udp' && truncate) return truncated;

    const { answers, exists } = this.#resolve(question);
    const response = { ...header, flags: exists ? flags : flags | nameError, answers };
    return transport === 'udp' && dnsPacket.encodingLength(response) > udpLimit(query) ? truncated : response;
  }

  #resolve({ name: asked, type }: Question): { answers: Answer[]; exists: boolean } {
    const answers: Answer[] = [];
    let name = asked;
    let entry = this.#find(name);
    while (entry?.cname && answers.length < longestChain) {
      answers.push({ type: 'CNAME', name, ttl: entry.ttl ?? 60, data: entry.cname });
      name = entry.cname;
      entry = this.#find(name);
    }
    if (entry && (type === 'A' || type === 'AAAA')) {
      const all = (type === 'A' ? entry.a : entry.aaaa) ?? [];
      const addresses = entry.rotate ? this.#nextOf(all, `${type} ${name}`) : all;
      for (const data of addresses) answers.push({ type, name, ttl: entry.ttl ?? 60, data });
    }
    return { answers, exists: entry !== undefined };
  }

  #nextOf(addresses: string[], key: string): string[] {
    const turn = this.#turns.get(key) ?? 0;
    this.#turns.set(key, turn + 1 < addresses.length ? turn + 1 : 0);
    return addresses.slice(turn, turn + 1);
  }

  #find(name: string): DnsEntry | undefined {
    const labels = name.toLowerCase().split('.');
    const wildcards = labels.map((_, index) => ['*', ...labels.slice(index + 1)].join('.'));
    return [labels.join('.'), ...wildcards].map((key) => this.#entries.get(key)).find(Boolean);
  }
}

function decode(bytes: Buffer): Packet | undefined {
  try {
    return dnsPacket.decode(bytes);
  } catch {
    return undefined;
  }
}

function udpLimit(query: Packet): number {
  return query.additionals?.find((record) => record.type === 'OPT')?.udpPayloadSize ?? plainUdpBytes;
}
