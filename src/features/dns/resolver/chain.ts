import ipaddr from 'ipaddr.js';
import { dottedName } from './host-name.js';
import { MAX_CNAME_LINKS, MAX_RECORDS, MAX_TTL } from './limits.js';
import { CLASS_IN, type Labels, type ResourceRecord, TYPE } from './message.js';
import type { Address } from './protocol.js';
import type { Lookup } from './query.js';

/** The part of an answer that follows from the name that was asked for. */
export interface Chain {
  links: ResourceRecord[];
  /** The name that the links lead to. */
  end: string;
  /** The records of `end` that have the type that was asked for. */
  records: ResourceRecord[];
}

export function withValidTtl(record: ResourceRecord): ResourceRecord {
  return record.ttl > MAX_TTL ? { ...record, ttl: 0 } : record;
}

/** Takes the records in any order. Undefined if the chain loops, is too long, or has an unusable name. */
export function followChain({ name, type }: Lookup, answers: ResourceRecord[]): Chain | undefined {
  const owned = answers
    .filter((record) => record.class === CLASS_IN)
    .map((record) => ({ owner: dottedName(record.labels), record: withValidTtl(record) }));
  const find = (owner: string, wanted: number) =>
    owned.filter((each) => each.owner === owner && each.record.type === wanted).map((each) => each.record);

  const links: ResourceRecord[] = [];
  let end: string | undefined = name;
  while (end && links.length <= MAX_CNAME_LINKS) {
    const link: ResourceRecord | undefined = type === TYPE.CNAME ? undefined : find(end, TYPE.CNAME)[0];
    if (!link) return { links, end, records: find(end, type).slice(0, MAX_RECORDS) };
    links.push(link);
    end = dottedName(link.data[0] as Labels);
  }
  return undefined;
}

/** An address holds only as long as every link that leads to it. */
export function addressesOf({ links, records }: Chain): Address[] {
  const linkTtl = Math.min(...links.map((link) => link.ttl));
  return records
    .filter((record) => record.type === TYPE.A || record.type === TYPE.AAAA)
    .map((record) => ({
      address: ipaddr.fromByteArray([...(record.data[0] as Buffer)]).toString(),
      ttl: Math.min(record.ttl, linkTtl),
    }));
}
