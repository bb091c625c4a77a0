import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, EXIT } from '../exit.js';
import { type JsonOption, printJson } from '../output.js';
import { requireRoot } from '../privilege.js';

function parsePid(written: string): number {
  if (/^[1-9]\d{0,8}$/.test(written)) return Number(written);
  throw new CommandError(`"${written}" is not a process id; "ps x" lists them`, EXIT.usage);
}

export async function tag(written: string, words: string[], { json }: JsonOption): Promise<number> {
  const pid = parsePid(written);
  requireRoot('tag');
  const result = await ask('tag', { pid, tag: words.join(' ') });
  const name = `"${printable(result.tag)}"`;
  if (json) printJson({ pid, ...result });
  else if (result.neighbourhoods.length === 0) console.log(`Process ${pid} is tagged ${name} already.`);
  else {
    const effect = result.limited ? '' : ' No enforced rule applies to it.';
    console.log(`Tagged process ${pid} and its descendants ${name}.${effect}`);
  }
  return EXIT.yes;
}

export async function untag(written: string, { json }: JsonOption): Promise<number> {
  const pid = parsePid(written);
  requireRoot('untag');
  const { processes } = await ask('untag', { pid });
  if (json) printJson({ pid, processes });
  else if (processes === 0) console.log(`Process ${pid} and its descendants have no tag.`);
  else console.log(`Untagged ${processes} ${processes === 1 ? 'process' : 'processes'}.`);
  return EXIT.yes;
}
