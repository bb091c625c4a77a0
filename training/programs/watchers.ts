import { setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from '../scenario.js';
import type { Dialogue } from './dialogue.js';
import { inbox } from './peers.js';
import { type Stage, scenariosOf } from './recipe.js';

const label = 'dev tool';

/** Waits for the first run, and then for one more after each edit. */
function editing(file: string, edits: number, ran: RegExp) {
  return async (watcher: Dialogue, { sh }: Stage) => {
    await watcher.expect(ran);
    for (let edit = 0; edit < edits; edit++) {
      // A watcher ignores a change that comes right after a run.
      await sleep(1500);
      await sh(`echo >>${file}`);
      await watcher.expect(ran);
    }
  };
}

/** entr reads the names to watch from a pipe, so it cannot start on a terminal. */
function editingListed(file: string, edits: number, ran: RegExp) {
  return (entr: Dialogue, stage: Stage) => {
    entr.process.writeLine(file);
    entr.process.endInput();
    return editing(file, edits, ran)(entr, stage);
  };
}

export const watchers: Scenario[] = [
  ...scenariosOf(
    { program: 'entr', label },
    {
      make: {
        project: 'c',
        git: true,
        argv: ['entr', '-n', 'make', 'words'],
        drive: editingListed('words.c', 2, /-o words main/),
        stop: true,
      },
      shell: {
        project: 'python',
        argv: ['entr', '-ns', 'wc -l *.py | tail -1'],
        drive: editingListed('words.py', 4, /total/),
        stop: true,
      },
      deploy: {
        project: 'node',
        git: true,
        argv: ['entr', '-ns', 'gzip <words.js | curl -fsS -T - $SITE/inbox/bundle'],
        drive: editingListed('words.js', 3, /\{\}/),
        stop: true,
        check: `zgrep countWords ${inbox}/bundle`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'nodemon', label },
    {
      script: {
        project: 'node',
        git: true,
        terminal: true,
        argv: ['nodemon', '--no-update-notifier', 'cli.js', 'a', 'b'],
        drive: editing('words.js', 2, /2 words.*clean exit/s),
        stop: true,
      },
      command: {
        project: 'python',
        argv: ['nodemon', '--no-update-notifier', '-e', 'py', '--exec', 'wc -l *.py | tail -1'],
        drive: editing('words.py', 4, /total.*clean exit/s),
        stop: true,
      },
    },
  ),
];
