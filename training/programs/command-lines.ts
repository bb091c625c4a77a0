/** Scenarios that are one command line each. They share nothing, so several can run at once. */
import assert from 'node:assert';
import { Dice } from '../dice.js';
import { type Scenario, TIMEOUT_MS } from '../scenario.js';
import { ensureRunning, services, serviceUrl } from './peers.js';
import { type Recipe, terminalSize } from './recipe.js';
import { softwareEnv } from './software.js';

/**
 * Each family's command lines, which must exit with 0. Where a line has ` => `, what precedes it prepares
 * the directory, and is not recorded.
 */
export type CommandLines = Record<string, string[]>;

export const freshEnv = (dir: string) => ({
  ...softwareEnv,
  HOME: `${dir}.home`,
  PAGES: `${serviceUrl(false)}/pages`,
  TERM: 'xterm',
  PAGER: 'cat',
});

export function commandLines(
  label: Scenario['label'],
  project: NonNullable<Recipe['project']>,
  families: CommandLines,
): Scenario[] {
  return Object.entries(families).flatMap(([family, lines]) =>
    lines.map((line, index): Scenario => {
      const name = `${project}-${index + 1}`;
      const [command = '', prepare = ''] = line.split(' => ').reverse();
      const cwd = `/home/dev/${family.replaceAll(' ', '-')}-${name}`;
      const play: Scenario['play'] = async (guest, start) => {
        const options = { user: 'dev', env: freshEnv(cwd), timeoutMs: TIMEOUT_MS };
        await ensureRunning(guest, services);
        await guest.must(
          `mkdir $HOME; cp -r /opt/corpus/projects/${project} ${cwd}; cd ${cwd}; ${prepare}`,
          options,
        );
        const terminal = new Dice(cwd).chance(0.5) ? terminalSize : undefined;
        const running = start(command, { ...options, cwd, terminal });
        if (!terminal) running.endInput();
        const { status, stdout, stderr } = await running.wait(TIMEOUT_MS);
        assert(status === 0, `Ended with ${status}: ${(stdout + stderr).slice(-400)}`);
        return undefined;
      };
      return { program: family, name, label, play };
    }),
  );
}
