/** What generating the ABI cannot hold by itself. scripts/lint.sh checks that the file is current. */
import { expect, test } from 'vitest';
import {
  BINDING,
  BINDING_KEY,
  CELL,
  CHANNELS,
  FIELD_CGROUP,
  FIELD_PROGRAM,
  FIELD_SCRIPT,
  INODE_KEY,
  KERNEL_VERBS,
  LEASE_KEY,
  MOUNT_RANGE,
  NAME_HEADER,
  ORIGIN,
  PLACEMENT,
  POLICY_SLOTS,
  PREFIX,
  REASONS,
  SECRET_CLEARANCE,
  SETTINGS,
  SHORTAGES,
  STATE_INFO,
} from '../../src/abi/generated.js';
import { MATCH_FIELDS } from '../../src/policy/match.js';

const words = (text: string) => text.split(/\s+/);

test('renaming a C enumerator changes no released string', () => {
  expect(POLICY_SLOTS).toEqual(['applied', 'dry-run']);
  expect(CHANNELS).toEqual(['enforced', 'audited', 'dry-run']);
  expect(KERNEL_VERBS).toEqual(words('read write run connect connect-unix listen become-root guard'));
  expect(SHORTAGES).toEqual(
    words(
      'slots tasks neighbourhoods scripts sockets fileSystems terminals spellings records reads marks states',
    ),
  );
  expect(REASONS).toEqual(
    words(`rule unplaced from-memory sheds-limit reserved-name directory-move unsteered-lookup socket-kind
      socket-option seen-query seen-answer seen-connection signal trace terminal bpf kernel device mount
      unlisted-name no-name unreadable-name quic untrusted untrusted-link keyring`),
  );
});

test('the structs that are written field after field have the order that their writers assume', () => {
  expect(CELL).toEqual({ sizeof: 8, owner: 0, next: 4 });
  expect(Object.keys(STATE_INFO)).toEqual(
    words('sizeof include except may_include may_except progress reserved'),
  );
  expect(BINDING_KEY).toEqual({ sizeof: 8, generation: 0, neighbourhood: 4 });
  expect(BINDING).toEqual({ sizeof: 16, enforced: 0, audited: 8 });
  expect(MOUNT_RANGE).toEqual({ sizeof: 8, first: 0, count: 4 });
  expect(PLACEMENT).toEqual({ sizeof: 2 * PREFIX.sizeof, root: 0, point: PREFIX.sizeof });
  expect(LEASE_KEY).toEqual({ sizeof: 24, generation: 0, tree: 4, address: 8 });
  expect(SETTINGS).toEqual({ sizeof: 12, host_mounts: 0, host_network: 4, resolver_port: 8 });
  expect(NAME_HEADER).toEqual({ sizeof: 16, generation: 0, slots: 4, keys: 8 });
  expect(SECRET_CLEARANCE).toEqual({ sizeof: 16, serial: 0, verdict: 8 });
  expect(INODE_KEY).toMatchObject({ inode: 0, fs: 8 });
  expect(ORIGIN).toMatchObject({ firm_tree: 8, flags: 12, uid: 16, pid: 20 });
});

test("a match's fields are in the kernel's order", () => {
  expect([FIELD_PROGRAM, FIELD_SCRIPT, FIELD_CGROUP].map((field) => MATCH_FIELDS[field])).toEqual([
    'exe',
    'script',
    'cgroup',
  ]);
});
