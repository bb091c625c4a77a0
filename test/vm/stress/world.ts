/** The differential test's vocabulary. It is small, so that entries overlap and operations meet them. */
import fc from 'fast-check';
import type { Places } from '../../../src/policy/model.js';
import { type PolicySource, paths, policies, together, withPorts } from '../../compile/policies.js';

const DEV = '/home/dev/trial';
const OTHER = '/home/other/trial';
const TMPFS = '/tmp/trial';
export const ROOTS = [DEV, DEV, OTHER, TMPFS];

/** Bytes: é in UTF-8, one that is not UTF-8, and a name too long to be stored inside its dentry. */
export const NAMES = [...'a a a b b ab .git \xc3\xa9 \xffb'.split(' '), `${'long'.repeat(12)}b`];
const GLOBS = 'a a a b b ab .git é * ** a* *b ? ?? [ab] [!a]* {a,b}'.split(' ');

export interface Level extends Omit<Places, 'homes'> {
  tag: string;
}

export interface Role {
  user: string;
  uid: number;
  /** Its neighbourhoods, outermost first. */
  lineage: Level[];
}

const dev = (...levels: Level[]): Role => ({
  user: 'dev',
  uid: 1000,
  lineage: levels.map((level) => ({ ...level, ownHome: '/home/dev' })),
});

export const UNTAGGED = dev();
export const ROLES: Role[] = [
  dev({ tag: 'agent', workspace: DEV }),
  dev({ tag: 'agent', workspace: `${DEV}/a`, gitDirectory: `${OTHER}/b` }),
  dev({ tag: 'browser' }),
  dev({ tag: 'agent', workspace: OTHER }, { tag: 'browser', workspace: `${DEV}/a/b` }),
  { user: 'other', uid: 1001, lineage: [{ tag: 'agent', ownHome: '/home/other', workspace: TMPFS }] },
  UNTAGGED,
];

/** Nothing listens on these, in the guest or among the mocks. */
export const PORTS = [1, 199, 200, 255, 256, 511, 512, 1000, 1001, 65534, 65535];
export const MOCK_ADDRESSES = [
  ...['198.51.100.1', '198.51.100.127', '198.51.100.128', '203.0.113.7', '::ffff:198.51.100.128'],
  ...['2001:db8:1::1', '2001:db8:1::2', '2001:db8:1::3'],
];
export const LOOPBACK_ADDRESSES = ['127.0.0.1', '127.0.0.9', '::1', '::ffff:127.0.0.1'];
export const OWN_ADDRESSES = [...LOOPBACK_ADDRESSES, '0.0.0.0', '::', '192.0.2.2', '2001:db8::2'];

const pathEntry = fc.oneof(
  paths([DEV, TMPFS, '/home/*/trial', '~/trial', '~/trial', '.', '.'], GLOBS, 0, 2),
  paths([DEV, '~/trial', '.'], GLOBS, 1, 3),
  paths(['**'], GLOBS, 1, 2),
);
const addressEntry = withPorts(
  [
    ...['0.0.0.0/0', '198.51.100.0/24', '198.51.100.128/25', '198.51.100.1', '192.0.2.2', 'localhost'],
    ...['127.0.0.1', '[::]/0', '[2001:db8::]/32', '[2001:db8:1::2]/127', '[::ffff:203.0.113.7]'],
  ],
  ['1', '255-256', '256-511', '200-1000', '1-65535', '65535'],
);

function policyNamed(name: string, mostRules: number): fc.Arbitrary<PolicySource> {
  return together(
    policies({
      name: `${name} files`,
      verbs: [
        ...['read', 'read', 'write', 'write', 'run', 'run', 'read or write', 'write or run'],
        ...['write outside', 'read or run outside'],
      ],
      entry: pathEntry,
      rules: { minLength: 2, maxLength: mostRules },
      asks: true,
    }),
    policies({
      name: `${name} addresses`,
      verbs: ['connect to', 'connect outside', 'listen on', 'listen outside', 'connect or listen'],
      entry: addressEntry,
      rules: { minLength: 1, maxLength: mostRules / 2 },
      asks: true,
    }),
  );
}

export const anyPolicy = policyNamed('machine', 6);

/** Each layer's file, by the home or the workspace that it belongs to. */
export const LAYERS = [
  { directory: '/home/dev', file: '/home/dev/.config/agentguard/policy.yaml', drawn: policyNamed('user', 2) },
  ...[DEV, OTHER, TMPFS].map((directory) => ({
    directory,
    file: `${directory}/.agentguard.yaml`,
    drawn: policyNamed('project', 2),
  })),
];
