/** Loads, pins and removes the BPF programs. */
import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { cpus } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { ABI_VERSION, DECISION_SLOTS, POLICY_SLOTS, UNTAGGED_SLOTS } from '../abi/generated.js';
import { addon, type BpfMap, KernelError, type ObjectChoice } from '../sys/addon.js';
import { BPFFS, PACKAGE_ROOT, PIN_DIRECTORY } from '../sys/locations.js';
import { readMounts } from '../sys/mounts.js';
import { kernelStatus } from './caller.js';
import { words } from './encoding.js';
import { requireSupport, rootCgroup } from './support.js';
import { emptyingCache, VERDICT_INPUTS } from './verdict-cache.js';

const OBJECT = `${PACKAGE_ROOT}/dist/agentguard.bpf.o`;
const PINS = `${PIN_DIRECTORY}/v${ABI_VERSION}`;
const MAPS = `${PINS}/maps`;
/** The addon pins a larger copy of an earlier release's map under its name and this. */
const GROWN = '-grown';
const DETACH_TIMEOUT_MS = 10_000;

/** Hooks that only some kernels have. A kernel without one lacks the operation, or uses another hook. */
const OPTIONAL_HOOKS = ['inode_set_acl', 'inode_remove_acl', 'inode_file_setattr', 'file_ioctl_compat'];
/** Programs for one form of a hook, by its number of parameters. */
const HOOK_FORMS: Record<string, number> = { on_setattr: 2, on_setattr_idmap: 3 };
/** It slows every open on the machine, and no rule depends on it, so it is attached only on demand. */
const ACCESS_HOOK = 'on_access';

let links: string | undefined;

function openPinned(name: string): BpfMap {
  return new (addon().Map)(`${MAPS}/${name}`);
}

/** Returns the one value of an array, as the kernel changes it. Storing to it kills the process. */
export function mapToRead(name: string, bytes: number): ArrayBuffer {
  return addon().mapToRead(`${MAPS}/${name}`, bytes);
}

export function openMap(name: string): BpfMap {
  const map = openPinned(name);
  return VERDICT_INPUTS.includes(name) ? emptyingCache(map, openPinned('cache_stamp')) : map;
}

/** Returns a map's pin. Working memory is not pinned, so its layout is no part of the ABI. */
function pinOf(map: string): string | undefined {
  return map === 'decisions' || map.endsWith('_scratch') ? undefined : `${MAPS}/${map}`;
}

function linksOfThisBuild(): string {
  links ??= `links-${createHash('sha256').update(readFileSync(OBJECT)).digest('hex').slice(0, 16)}`;
  return links;
}

export function pinnedLink(program: string): string {
  return `${PINS}/${linksOfThisBuild()}/${program}`;
}

/** Sets whether access(2) reports a hidden secret as missing, as open(2) and stat(2) do. */
export function hideFromAccess(hides: boolean): void {
  const link = pinnedLink(ACCESS_HOOK);
  if (!hides) rmSync(link, { force: true });
  else if (!existsSync(link)) addon().attachPinned(`${link}-program`, link);
}

/** A decision keeps its slot while it is preempted, so there are many more slots than CPUs. */
function decisionSlots(): number {
  return Math.min(Math.max(128, UNTAGGED_SLOTS + 4 * cpus().length), DECISION_SLOTS);
}

function objectForThisKernel(): ObjectChoice {
  const hooks = addon().kernelFunctions('bpf_lsm_');
  if (!Object.values(HOOK_FORMS).includes(hooks.inode_setattr ?? 0)) {
    throw new KernelError("this kernel's inode_setattr hook has a form that this release does not know");
  }
  const wanted = (program: string, section: string): boolean => {
    const hook = section.replace('lsm/', '');
    if (program in HOOK_FORMS) return hooks[hook] === HOOK_FORMS[program];
    return !OPTIONAL_HOOKS.includes(hook) || hook in hooks;
  };
  return [OBJECT, wanted, { decisions: decisionSlots() }];
}

/** The end of libbpf's log names the program and the instruction. */
function explainingFailure(load: () => void): void {
  try {
    load();
  } catch (error) {
    const { message, log = '' } = error as Error & { log?: string };
    throw new KernelError(`cannot ${message}\n${log.trim().split('\n').slice(-12).join('\n')}`);
  }
}

/** Has the verifier load the programs, with maps of their own, and drops them. Needs root. */
export function verifyPrograms(): void {
  const object = objectForThisKernel();
  explainingFailure(() => addon().verifyObject(...object));
}

function attach(directory: string): void {
  requireSupport();
  const object = objectForThisKernel();
  const cgroup = openSync(rootCgroup() as string, 'r');
  try {
    const deferred = { [ACCESS_HOOK]: `${directory}/${ACCESS_HOOK}-program` };
    explainingFailure(() => addon().loadObject(...object, pinOf, directory, cgroup, deferred));
  } finally {
    closeSync(cgroup);
  }
}

/**
 * Makes sure that this build's programs are attached. Another build's are removed only afterwards,
 * and share the maps meanwhile, so that no act goes unjudged.
 */
export function loadPrograms(): void {
  if (!readMounts().some(({ type, point }) => type === 'bpf' && point === BPFFS))
    addon().mount('bpf', BPFFS, 'mode=700');
  mkdirSync(MAPS, { recursive: true, mode: 0o700 });
  const current = linksOfThisBuild();
  if (!existsSync(`${PINS}/${current}`)) {
    // Under another name until all are attached, so that a crash cannot leave half a set that looks whole.
    const partial = `${PINS}/partial`;
    rmSync(partial, { recursive: true, force: true });
    mkdirSync(partial);
    try {
      attach(partial);
      renameSync(partial, `${PINS}/${current}`);
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  }
  for (const name of readdirSync(PINS)) {
    if (name !== 'maps' && name !== current) rmSync(`${PINS}/${name}`, { recursive: true });
  }
  // Only now, so that a load which fails leaves the earlier release with the maps that its programs use.
  for (const name of readdirSync(`${PINS}/${current}`).filter((each) => each.endsWith(GROWN)))
    renameSync(`${PINS}/${current}/${name}`, `${MAPS}/${name.slice(0, -GROWN.length)}`);
  if (!kernelStatus().hooked) {
    throw new KernelError(
      'the programs are attached but the kernel does not call them; add bpf to the lsm= boot parameter',
    );
  }
}

/** The kernel detaches a program some time after its pin goes, so the policies are dropped first. */
export async function unloadPrograms(): Promise<void> {
  if (existsSync(`${MAPS}/live`)) {
    const live = openPinned('live');
    for (const index of POLICY_SLOTS.keys()) live.delete(words(index));
    live.close();
  }
  rmSync(PIN_DIRECTORY, { recursive: true, force: true });
  for (const deadline = performance.now() + DETACH_TIMEOUT_MS; kernelStatus().hooked; await setTimeout(10)) {
    if (performance.now() > deadline)
      throw new KernelError('nothing is enforced, but another process still holds the programs');
  }
}
