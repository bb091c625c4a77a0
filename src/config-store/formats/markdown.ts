/** Commands, skills and subagents: prose, with settings in front and shell commands inline. */
import type { Reading } from '../../policy/catalogue.js';
import { type FileFormat, type Item, Unreadable } from './format.js';
import { itemsIn } from './keys.js';
import { parseYaml } from './yaml.js';

const FRONT_MATTER = /^\s*---([\s\S]*?)(?:\n---|$)/;

/** Harnesses mend or even run front matter that is not YAML, so that is one entry, whole. */
function settingsIn(front: string, reading: Reading): Item[] {
  try {
    if (/^[ \t]*\r?\n/.test(front)) return itemsIn(parseYaml(front), reading);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
  return [{ path: ['front matter'], value: front.trim() }];
}

export const markdown: FileFormat = {
  items(bytes, reading) {
    const text = new TextDecoder().decode(bytes);
    const front = FRONT_MATTER.exec(text)?.[1];
    const commands = reading.inline ? text.match(new RegExp(reading.inline, 'g')) : null;
    return [
      ...(front?.trim() ? settingsIn(front, reading) : []),
      ...(commands ? [{ path: ['inline commands'], value: [...commands] }] : []),
    ];
  },
};
