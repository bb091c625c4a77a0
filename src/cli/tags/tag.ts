import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { type JsonOption, printJson } from '../output.js';
import { requireRoot } from '../privilege.js';
import { parsePid } from './pid.js';

type Options = JsonOption & { example?: string };

/** Fails before any tag changes if there can be no example. Returns a function that saves it. */
async function prepareExample(pid: number, label: string, file: string | undefined): Promise<() => void> {
  return file === undefined ? () => {} : (await import('./classifier.js')).prepareExample(pid, label, file);
}

export async function tag(written: string, words: string[], { json, example }: Options): Promise<number> {
  const pid = parsePid(written);
  requireRoot('tag');
  const saveExample = await prepareExample(pid, words.join(' '), example);
  const result = await ask('tag', { pid, tag: words.join(' ') });
  saveExample();
  const name = `"${printable(result.tag)}"`;
  if (json) printJson({ pid, ...result });
  else if (result.neighbourhoods.length === 0) console.log(`Process ${pid} is tagged ${name} already.`);
  else {
    const effect = result.limited ? '' : ' No enforced rule applies to it.';
    console.log(`Tagged process ${pid} and its descendants ${name}.${effect}`);
  }
  return EXIT.yes;
}

export async function untag(written: string, { json, example }: Options): Promise<number> {
  const pid = parsePid(written);
  requireRoot('untag');
  const saveExample = await prepareExample(pid, 'none', example);
  const { processes } = await ask('untag', { pid });
  saveExample();
  if (json) printJson({ pid, processes });
  else if (processes === 0) console.log(`Process ${pid} and its descendants have no tag.`);
  else console.log(`Untagged ${processes} ${processes === 1 ? 'process' : 'processes'}.`);
  return EXIT.yes;
}
