import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { ResolverHooks, ResolverOptions } from '../../../src/features/dns/resolver-process.js';
import { compileSources } from '../../compiled.js';
import { answerAll, type Behaviour, mockUpstream } from './mock-dns.js';

export const compiled = compileSources();
export const { ResolverProcess }: typeof import('../../../src/features/dns/resolver-process.js') =
  await import(join(compiled, 'features/dns/resolver-process.js'));

export const TREE = 42;
export const PATIENT = 'options timeout:10 attempts:1\n';
export const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 50_000, interval: 10 });

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'resolver-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function spyHooks() {
  return {
    admit: vi.fn<ResolverHooks['admit']>((_, name) =>
      name.includes('unlisted') ? undefined : { tree: TREE },
    ),
    userOf: vi.fn<ResolverHooks['userOf']>(() => 1000),
    unserved: vi.fn<ResolverHooks['unserved']>(),
    resolved: vi.fn<ResolverHooks['resolved']>(),
    listening: vi.fn<ResolverHooks['listening']>(),
    failed: vi.fn<ResolverHooks['failed']>(),
  };
}

/** The resolver that this process has started. */
export function childPid(): number {
  const readOrEmpty = (file: string) => {
    try {
      return readFileSync(file, 'latin1');
    } catch {
      return '';
    }
  };
  const pid = readdirSync('/proc').find(
    (name) =>
      readOrEmpty(`/proc/${name}/status`).includes(`PPid:\t${process.pid}\n`) &&
      readOrEmpty(`/proc/${name}/cmdline`).includes(compiled),
  );
  if (!pid) throw new Error('no resolver is running');
  return Number(pid);
}

export async function runResolver(behaviour: Behaviour = answerAll, options: Partial<ResolverOptions> = {}) {
  const upstream = await mockUpstream(behaviour);
  const resolvConf = join(scratchFolder(), 'resolv.conf');
  writeFileSync(resolvConf, `nameserver 127.0.0.1\nsearch Corp.example\n${PATIENT}`);
  const hooks = spyHooks();
  const settings = { ports: [0, 0, 0], resolvConf, upstreamPort: upstream.port, ...options };
  const resolver = await ResolverProcess.start(settings, hooks);
  onTestFinished(() => resolver.stop());
  return { resolver, upstream, hooks, resolvConf, port: hooks.listening.mock.lastCall?.[0] ?? 0 };
}
