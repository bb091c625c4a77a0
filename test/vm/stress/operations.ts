/** Draws operations that would succeed with no policy, so that every failure is a verdict. */
import { basename, dirname } from 'node:path';
import { parseAddressAsWritten } from '../../../src/base/address.js';
import type { Verb } from '../../../src/policy/model.js';
import { isWithin } from '../../../src/sys/real-path.js';
import type { Dice } from './dice.js';
import type { Denial, Oracle } from './oracle.js';
import type { Inode, Kind, Tree } from './tree.js';
import { LOOPBACK_ADDRESSES, MOCK_ADDRESSES, NAMES, OWN_ADDRESSES, PORTS, ROOTS } from './world.js';

export interface Operation {
  /** A function of test/vm/guest/operations.py, and its arguments. */
  call: [string, ...(string | number)[]];
  denials(oracle: Oracle): Denial[];
  /** What success does to the tree. */
  effect?(): void;
}

const MAX_PATHS = 80;
const MODES = [0o700, 0o711, 0o750, 0o755];

/** A drawer gives nothing if the tree has no fitting place. */
export function operationsOn(tree: Tree, dice: Dice) {
  const existing = (...kinds: Kind[]): string | undefined =>
    dice.pick(tree.all(...kinds).filter((path) => !ROOTS.includes(path)));
  const sameMount = (one: string, other: string) => one.startsWith('/tmp/') === other.startsWith('/tmp/');

  function anyName(near?: string): string {
    const directories = tree.all('directory').filter((path) => !near || sameMount(path, near));
    return `${dice.pick(dice.below(3) ? directories : directories.filter((path) => ROOTS.includes(path)))}/${dice.pick(NAMES)}`;
  }

  function freeName(near?: string): string | undefined {
    const path = anyName(near);
    return tree.at(path) || tree.size >= MAX_PATHS ? undefined : path;
  }

  /** Half the time through a symbolic link, if one leads there. */
  const followed = (path: string): string => (dice.below(2) && dice.pick(tree.aliases(path))) || path;
  const named = (path: string): string => `${followed(dirname(path))}/${basename(path)}`;
  const isSymlink = (path: string) => tree.at(path)?.kind === 'symlink';

  function using(name: string, kinds: Kind[], verbs: Verb[], change: Partial<Inode> | 'append' = {}) {
    const path = existing(...kinds);
    if (!path) return undefined;
    const inode = tree.at(path) as Inode & { appended: number };
    return {
      call: [
        name,
        followed(path),
        ...(change !== 'append' && 'mode' in change ? [change.mode as number] : []),
      ],
      denials: (oracle) => oracle.access(path, ...verbs),
      effect: () => Object.assign(inode, change === 'append' ? { appended: inode.appended + 1 } : change),
    } satisfies Operation;
  }

  function making(name: string, inode: Inode): Operation | undefined {
    const path = freeName();
    if (!path) return undefined;
    const symlink = inode.kind === 'symlink';
    return {
      call: symlink ? [name, inode.target, named(path)] : [name, named(path)],
      denials: (oracle) => [...oracle.access(path, 'write'), ...(symlink ? oracle.symlinkAt(path) : [])],
      effect: () => tree.put(path, inode),
    };
  }

  function removing(name: string, path: string | undefined): Operation | undefined {
    if (!path || tree.inside(path).length > 0) return undefined;
    return {
      call: [name, named(path)],
      denials: (oracle) => [
        ...oracle.access(path, 'write'),
        ...(isSymlink(path) ? oracle.symlinkAt(path) : []),
      ],
      effect: () => tree.take(path),
    };
  }

  function judgeMove(oracle: Oracle, from: string, to: string): Denial[] {
    const symlinkNames = isSymlink(from) || isSymlink(to) ? [from, to] : [];
    return [
      ...(tree.at(from)?.kind === 'directory'
        ? oracle.directoryMove(from, to, tree.inside(from))
        : oracle.move(from, to)),
      ...symlinkNames.flatMap((path) => oracle.symlinkAt(path)),
    ];
  }

  const areApart = (one: string, other: string) =>
    sameMount(one, other) &&
    tree.at(one) !== tree.at(other) &&
    !isWithin(one, other) &&
    !isWithin(other, one);

  function renaming(from: string | undefined): Operation | undefined {
    if (!from) return undefined;
    const to = anyName(from);
    const isDirectory = (path: string) => tree.at(path)?.kind === 'directory';
    const replaceable = isDirectory(from) === isDirectory(to) && tree.inside(to).length === 0;
    if (!areApart(from, to) || (tree.at(to) && !replaceable)) return undefined;
    return {
      call: ['rename', named(from), named(to)],
      denials: (oracle) => judgeMove(oracle, from, to),
      effect: () => tree.take(from)(to),
    };
  }

  function exchanging(): Operation | undefined {
    const [one, other] = [0, 1].map(() => existing('file', 'directory', 'symlink'));
    if (!one || !other || !areApart(one, other)) return undefined;
    return {
      call: ['exchange', named(one), named(other)],
      denials: (oracle) => [...judgeMove(oracle, one, other), ...judgeMove(oracle, other, one)],
      effect() {
        const [putOne, putOther] = [tree.take(one), tree.take(other)];
        putOne(other);
        putOther(one);
      },
    };
  }

  function linking(): Operation | undefined {
    const from = existing('file', 'symlink');
    const to = from && freeName(from);
    if (!from || !to) return undefined;
    return {
      call: ['link', named(from), named(to)],
      denials: (oracle) => [...oracle.link(from, to), ...judgeMove(oracle, from, to)],
      effect: () => tree.put(to, tree.at(from) as Inode),
    };
  }

  function networking(name: string, verb: Verb, addresses: string[]): Operation {
    const [address, port] = [dice.pick(addresses), dice.pick(PORTS)];
    return {
      call: [name, address, port],
      denials: (oracle) =>
        oracle.endpoint(verb, { kind: 'endpoint', address: parseAddressAsWritten(address), port, names: [] }),
    };
  }

  return {
    read: () => using('read', ['file'], ['read']),
    list: () => using('list', ['directory'], ['read']),
    write: () => using('append', ['file'], ['write'], 'append'),
    'read and write': () => using('update', ['file'], ['read', 'write'], 'append'),
    truncate: () => using('truncate', ['file'], ['write'], { appended: 0 }),
    chmod: () => using('chmod', ['file', 'directory'], ['write'], { mode: dice.pick(MODES) }),
    run: () => using('run', ['file'], ['read', 'run']),
    create: () => making('create', { kind: 'file', mode: 0o755, appended: 0 }),
    mkdir: () => making('mkdir', { kind: 'directory', mode: 0o755 }),
    symlink: () => making('symlink', { kind: 'symlink', target: dice.pick(tree.all('file', 'directory')) }),
    unlink: () => removing('unlink', existing('file', 'symlink')),
    rmdir: () => removing('rmdir', existing('directory')),
    'rename a file': () => renaming(existing('file', 'symlink')),
    'rename a directory': () => renaming(existing('directory')),
    exchange: exchanging,
    link: linking,
    connect: () => networking('connect', 'connect', MOCK_ADDRESSES),
    send: () => networking('send', 'connect', [...MOCK_ADDRESSES, ...LOOPBACK_ADDRESSES]),
    listen: () => networking('listen', 'listen', OWN_ADDRESSES),
  } satisfies Record<string, () => Operation | undefined>;
}

export type OperationKind = keyof ReturnType<typeof operationsOn>;
