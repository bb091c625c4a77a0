/** The types of native/. It is loaded on first use, so commands that need no kernel work without it. */
import { createRequire } from 'node:module';

export interface BpfMap {
  descriptor(): number;
  get(key: Buffer): Buffer | undefined;
  /** The first value of the array that a map of maps holds at this key. */
  firstOfNested(key: Buffer): Buffer | undefined;
  set(key: Buffer, value: Buffer): void;
  delete(key: Buffer): void;
  keys(): Buffer[];
  close(): void;
}

export interface User {
  name: string;
  home: string;
  groups: string[];
}

/** An object file, which of its programs to load, and the sizes of the maps that depend on the machine. */
export type ObjectChoice = [
  file: string,
  wanted: (program: string, section: string) => boolean,
  sizes: Record<string, number>,
];

interface Addon {
  Map: { new (pinnedAt: string): BpfMap; new (valueBytes: number, entries: number): BpfMap };
  Ring: new (
    descriptor: number,
  ) => { takeFramed(most: number): Buffer; takeJoined(most: number): Buffer; close(): void };
  mapToRead(pinnedAt: string, bytes: number): ArrayBuffer;
  /** Attached until it is closed or collected, or the process ends. */
  HeldObject: new (
    file: string,
  ) => { mapDescriptor(name: string): number; close(): void };
  verifyObject(...object: ObjectChoice): void;
  loadObject(
    ...object: [
      ...ObjectChoice,
      pinOf: (map: string) => string | undefined,
      linkDirectory: string,
      cgroup: number,
      /** The programs to pin without attaching them, each with its pin. */
      deferred: Record<string, string>,
    ]
  ): void;
  attachPinned(program: string, link: string): void;
  kernelFunctions(prefix: string): Record<string, number>;
  watchDescriptor(descriptor: number, priority: boolean, ready: () => void): void;
  peerCredentials(socket: number): { pid: number; uid: number };
  lookUpUser(uid: number): User | undefined;
  lookUpUserId(name: string): number | undefined;
  changeUser(uid: number, group: number | string, groups: (number | string)[]): void;
  /** An extended attribute, if the file has it. */
  readAttribute(path: string, name: string): Buffer | undefined;
  openProcess(pid: number): number;
  signalProcess(descriptor: number, signal: number): void;
  prctl(option: number, argument: number): number;
  prctlThenOpen(option: number, argument: number, path: string): { prctl: number; open: number };
  execute(argv: Buffer[], environment: Buffer[], keptDescriptors: number[]): never;
  /** Does nothing unless the descriptor is still that socket. */
  resetConnection(pid: number, descriptor: number, inode: number, done: () => void): void;
  /** Binds a loopback socket in that network namespace, and returns its descriptor. */
  bindInNetwork(namespace: number, ipv6: boolean, tcp: boolean, port: number): number;
  tryLock(descriptor: number): boolean;
  bootTime(): bigint;
  mount(type: string, point: string, options: string): void;
}

/** This machine cannot do what was asked. The message says why, and what to do. */
export class KernelError extends Error {}

let loaded: Addon | undefined;

export function addon(): Addon {
  try {
    loaded ??= createRequire(import.meta.url)('../../build/Release/agentguard.node') as Addon;
  } catch (error) {
    const cause = (error as Error).message.split('\n')[0];
    throw new KernelError(
      `agentguard's native addon does not load (${cause}). Install libbpf-dev 1.1 or later, g++, make and ` +
        'python3, then run "npm rebuild -g agentguard", with install scripts allowed',
    );
  }
  return loaded;
}
