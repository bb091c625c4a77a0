/** Runs the work under each guard, in one guest. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bootGuest } from '../../test/vm/harness/boot.js';
import type { Guest } from '../../test/vm/harness/guest.js';
import type { Kernel } from '../../test/vm/harness/kernel.js';
import { measureMemory } from './memory.js';
import { proveChangesNoticed, proveReceipts } from './proofs.js';
import { appArmorProfile, policyOf, SANDBOX_RUNTIME_SETTINGS, STARTER, WORKSPACE } from './rules.js';
import { benchDisk, buildPrograms } from './software.js';

/** By `GUARD WORK`, as in `landlock open-seen`. */
export type Figures = Record<string, number>;

export const PARTS = [
  'calls',
  'patterns',
  'approvals',
  'exec',
  'build',
  'git',
  'npm',
  'start',
  'memory',
  'rivals',
] as const;
export type Part = (typeof PARTS)[number];

const WHOLE_WORK: Part[] = ['exec', 'build', 'git', 'npm'];
const ALL_WORK: Part[] = ['calls', ...WHOLE_WORK];
const COUNT_INSTRUCTIONS = ['-icount', 'shift=0,sleep=off'];
const PATIENT = { timeoutMs: 30 * 60_000 };
const SECRET = '/home/dev/.ssh/id_ed25519';
const NODE = '/opt/node/bin/node';
const AGENTGUARD = `${NODE} /opt/agentguard/dist/cli/main.js`;
const SANDBOX_RUNTIME = `${NODE} /opt/bench/node_modules/.bin/srt --settings /srv/srt.json`;
const BUBBLEWRAP =
  `/usr/bin/bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /home/dev/.ssh ` +
  `--bind ${WORKSPACE} ${WORKSPACE} --unshare-net --unshare-pid`;
const INSTALL =
  'npm install --offline --ignore-scripts --no-audit --no-save --silent --cache .npm /opt/bench/tarballs/*';

const WORK: Partial<Record<Part, string>> = {
  calls: '/srv/calls',
  exec: '/srv/total exec 1500 1500 /usr/bin/true',
  build: 'cd c; /srv/total build 1 1 /usr/bin/make -sB',
  git: 'cd repository; /srv/total git 2 5 /usr/bin/git status --short',
  npm: `cd install; echo {} >package.json; /srv/total npm 1 1 /usr/bin/sh -c 'rm -rf node_modules .npm; ${INSTALL}'`,
};

const GUARDS = {
  bare: { enter: 'none', denies: false },
  landlock: { enter: 'landlock', denies: true },
  apparmor: { enter: 'apparmor', denies: true },
  agentguard: { enter: `none ${AGENTGUARD} run --workspace ${WORKSPACE} --`, denies: true },
  untagged: { enter: 'none', denies: false },
  bubblewrap: { enter: `none ${BUBBLEWRAP}`, denies: true },
  'sandbox-runtime': { enter: `none ${SANDBOX_RUNTIME}`, denies: true },
};
type Guard = keyof typeof GUARDS;

class Run {
  readonly figures: Figures = {};

  constructor(
    private readonly guest: Guest,
    private readonly parts: Part[],
  ) {}

  async all(): Promise<void> {
    await this.work('bare', ALL_WORK);
    await this.start('bare', 'node', `${NODE} -e 0`);
    if (this.parts.includes('rivals')) await this.rivals();

    await this.apply(STARTER);
    if (this.parts.includes('memory')) this.note(await measureMemory(this.guest, 'working'));
    if (this.parts.includes('exec')) await proveReceipts(this.guest);
    if (this.parts.includes('git')) await proveChangesNoticed(this.guest);
    await this.work('agentguard', ALL_WORK);
    await this.work('untagged', ['calls', 'exec']);
    if (this.parts.includes('calls')) await this.besideSecret();
    await this.start('agentguard', 'run', `${AGENTGUARD} run -- true`);
    // By then the daemon searches the project for config again.
    if (this.parts.includes('start'))
      await this.measure(
        'untagged',
        `sleep 40; /srv/total first-run 0 1 ${AGENTGUARD} run -- true`,
        'agentguard',
      );
    await this.start('agentguard', 'check', `${AGENTGUARD} check /srv/policy.yaml`);
    if (this.parts.includes('memory')) this.note(await measureMemory(this.guest, 'crowded'));
    if (this.parts.includes('approvals')) await this.amongApprovals();
    for (const count of this.parts.includes('patterns') ? [10, 10_000] : []) {
      await this.apply(policyOf(count));
      await this.measure('agentguard', '/srv/calls', `${count}-patterns`);
    }
  }

  /** While an agent's project holds a secret, one more hook is attached. */
  private async besideSecret(): Promise<void> {
    await this.guest.must(`echo KEY=secret >${WORKSPACE}/.env`, { user: 'dev' });
    await this.measure('agentguard', '/srv/calls', 'beside-secret');
    await this.guest.must(`rm ${WORKSPACE}/.env; sleep 5`);
  }

  private async amongApprovals(): Promise<void> {
    await this.guest.writeFile('/srv/approvals.py', readFileSync(new URL('approvals.py', import.meta.url)));
    const script = `python3 /srv/approvals.py ${WORKSPACE} ${AGENTGUARD} && sleep 20`;
    this.notePrinted('agentguard', await this.guest.must(script, { ...PATIENT, user: 'dev' }));
    await this.measure('agentguard', 'touch migrations 2>/dev/null && exit 1; /srv/calls', 'among-approvals');
    await this.guest.must(`rm ${WORKSPACE}/.agentguard.yaml`, { user: 'dev' });
  }

  private async rivals(): Promise<void> {
    await this.work('landlock', ['calls']);
    await this.guest.must('/opt/bench/sbin/apparmor_parser --replace --skip-cache --config-file /dev/null', {
      ...PATIENT,
      stdin: appArmorProfile(),
    });
    await this.work('apparmor', ['calls']);
    await this.work('bubblewrap', WHOLE_WORK);
    await this.work('sandbox-runtime', WHOLE_WORK);
    await this.start('bubblewrap', 'run', `${BUBBLEWRAP} true`);
    if (this.parts.includes('start')) await this.measure('sandbox-runtime', '');
    await this.start('sandbox-runtime', 'run', `${SANDBOX_RUNTIME} true`);
  }

  private async work(guard: Guard, parts: Part[]): Promise<void> {
    for (const part of parts) if (this.parts.includes(part)) await this.measure(guard, WORK[part] ?? '');
  }

  private async start(label: string, name: string, command: string): Promise<void> {
    if (this.parts.includes('start'))
      await this.measure('untagged', `/srv/total ${name} 1 3 ${command}`, label);
  }

  /** Nothing is measured until the guard has kept the secret, or without one, until it has been read. */
  private async measure(guard: Guard, script: string, label: string = guard): Promise<void> {
    const { enter, denies } = GUARDS[guard];
    const proof = `[ "$(cat ${SECRET} 2>/dev/null)" ${denies ? '!=' : '='} secret ] || { echo the proof failed >&2; exit 1; }`;
    await this.guest.writeFile('/srv/work.sh', `${proof}\n${script}\n`);
    const environment = 'HOME=/home/dev PATH=/opt/node/bin:/usr/bin';
    const printed = await this.guest.must(`env -i ${environment} /srv/enter ${enter} sh -e /srv/work.sh`, {
      ...PATIENT,
      cwd: WORKSPACE,
    });
    this.notePrinted(label, printed);
  }

  private notePrinted(label: string, printed: string): void {
    const lines = [...printed.matchAll(/^(\S+) (\d+)$/gm)];
    this.note(Object.fromEntries(lines.map(([, name, figure]) => [`${label} ${name}`, Number(figure)])));
  }

  private note(figures: Figures): void {
    Object.assign(this.figures, figures);
    const shown = Object.entries(figures).map(([name, figure]) => `${name} ${figure}`);
    if (shown.length > 0) console.error(`${this.guest.kernel}: ${shown.join(', ')}`);
  }

  /** Returns once it is at rest. The daemon and all that it starts have a cgroup of their own, and a Node whose pages nobody else shares. */
  private async apply(policy: string): Promise<void> {
    await this.guest.writeFile('/srv/policy.yaml', policy);
    await this.guest.must(
      'echo $$ >/sys/fs/cgroup/daemon/cgroup.procs; /srv/node /opt/agentguard/dist/cli/main.js apply --yes /srv/policy.yaml; sleep 20',
      PATIENT,
    );
  }
}

async function prepare(guest: Guest, parts: Part[]): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), 'agentguard-bench-'));
  const programs = await buildPrograms(scratch).finally(() => rmSync(scratch, { recursive: true }));
  for (const [name, bytes] of programs) await guest.writeFile(`/srv/${name}`, bytes, { mode: 0o755 });
  await guest.writeFile('/srv/srt.json', SANDBOX_RUNTIME_SETTINGS);
  await guest.writeFile('/srv/prepare.sh', readFileSync(new URL('prepare.sh', import.meta.url)));
  await guest.must(
    ['bash', '/srv/prepare.sh', parts.includes('git') ? 'with-repository' : 'without'],
    PATIENT,
  );
  await guest.must('chrt --idle 0 nsenter --net=/run/netns/mocks /srv/sink');
}

export async function runInGuest(
  kernel: Kernel,
  clock: 'instructions' | 'time',
  parts: Part[],
): Promise<Figures> {
  const qemuArgs = ['-smp', '1', ...(clock === 'instructions' ? COUNT_INSTRUCTIONS : [])];
  const guest = await bootGuest({ kernel, qemuArgs, disks: [await benchDisk()] });
  try {
    await prepare(guest, parts);
    const run = new Run(guest, parts);
    await run.all();
    return run.figures;
  } finally {
    await guest.close();
  }
}
