import assert from 'node:assert';
import { stripVTControlCharacters } from 'node:util';
import type { Guest } from '../../test/vm/harness/guest.js';
import type { SpawnOptions } from '../../test/vm/harness/guest-process.js';
import type { Scenario, Start } from '../scenario.js';
import { Dialogue } from './dialogue.js';
import { ensureRunning, inbox, type Peer, site, siteDir, webServer } from './peers.js';
import { softwareEnv } from './software.js';

/** A scenario as data. Its scripts run in the program's directory as dev, and are not recorded. */
export interface Recipe {
  argv: string[];
  /** The directory of fixtures/projects whose copy the program starts in. Default: notes. */
  project?: 'c' | 'mixed' | 'node' | 'notes' | 'python' | 'rust';
  /** Makes that copy a git work tree with one commit. */
  git?: boolean;
  terminal?: boolean;
  /** For a program that only root can run. */
  user?: 'root';
  env?: Record<string, string>;
  /** Needed beside the web server. */
  peers?: Peer[];
  /** The replies to successive requests for `${site}/answers`, which land in `${inbox}/questions`. */
  answers?: string[];
  prepare?: string;
  drive?(program: Dialogue, stage: Stage): Promise<unknown>;
  /** Ends a program that would run for ever, after `drive`. Any other must exit with 0. */
  stop?: true;
  /** The evidence of its work: what it must have printed, and a script that must succeed afterwards. */
  prints?: RegExp;
  check?: string;
  /** With the CPU to itself. Default: 40 seconds. */
  timeoutMs?: number;
}

export interface Stage {
  guest: Guest;
  dir: string;
  sh(script: string, user?: 'root'): Promise<string>;
}

type Program = Omit<Scenario, 'name' | 'play'>;

/** How many runs may share the guest's CPU. */
const SHARING = 6;

export const terminalSize = { rows: 30, columns: 100 };

export function scenariosOf(program: Program, recipes: Record<string, Recipe>): Scenario[] {
  return Object.entries(recipes).map(([name, recipe]) => {
    assert(recipe.prints || recipe.check || recipe.drive, `${program.program}/${name} checks nothing`);
    const dir = `/home/dev/${program.program}-${name}`;
    return { ...program, name, lane: 'site', play: (guest, start) => play(recipe, dir, guest, start) };
  });
}

async function play(recipe: Recipe, dir: string, guest: Guest, start: Start): Promise<undefined> {
  const timeoutMs = SHARING * (recipe.timeoutMs ?? 40_000);
  const env = { ...softwareEnv, SITE: site, TERM: 'xterm', ...recipe.env };
  const sh = (script: string, user = 'dev') => guest.must(script, { user, cwd: dir, env, timeoutMs });
  await setStage(recipe, dir, guest);
  if (recipe.prepare) await sh(recipe.prepare);

  const options: SpawnOptions = { user: recipe.user ?? 'dev', cwd: dir, env };
  if (recipe.terminal) options.terminal = terminalSize;
  await perform(recipe, new Dialogue(start(recipe.argv, options), timeoutMs), { guest, dir, sh });
  if (recipe.check) await sh(recipe.check);
}

async function setStage(recipe: Recipe, dir: string, guest: Guest): Promise<void> {
  for (const peer of [webServer, ...(recipe.peers ?? [])]) await ensureRunning(guest, peer);
  await guest.must(
    `rm -rf ${dir} ${siteDir}/*; cp -r /opt/corpus/site/. ${siteDir}; mkdir ${inbox}
    cp -r /opt/corpus/projects/${recipe.project ?? 'notes'} ${dir}; cd ${dir}
    ${recipe.git ? 'git init -q; git add .; git commit -qm Start' : ''}`,
    { user: 'dev' },
  );
  if (recipe.answers) await guest.writeFile(`${siteDir}/answers`, recipe.answers.join('\n'), { user: 'dev' });
}

async function perform(recipe: Recipe, program: Dialogue, stage: Stage): Promise<void> {
  const { process } = program;
  const output = () => stripVTControlCharacters(process.stdout + process.stderr);
  try {
    if (!recipe.drive && !recipe.terminal) process.endInput();
    const driving = recipe.drive?.(program, stage);
    if (recipe.stop) {
      await Promise.race([driving, program.ended.then(() => assert.fail('Ended by itself'))]);
      process.kill('SIGTERM', { group: true });
    } else await driving;
    const { status, signal } = await program.ended;
    assert(recipe.stop || status === 0, `Ended with ${signal ?? status}`);
    assert(recipe.prints?.test(output()) ?? true, `Never printed ${recipe.prints}`);
  } catch (error) {
    process.kill('SIGKILL', { group: true });
    throw new Error(`${(error as Error).message}\nThe program printed:\n${output().slice(-2000)}`);
  }
}
