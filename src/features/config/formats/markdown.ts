/** Commands, skills and subagents: prose, with settings in front and shell commands inline. */
import { Unreadable } from '../../../base/unreadable.js';
import type { Reading } from '../../../policy/catalogue.js';
import type { FileFormat, Item } from './format.js';
import { itemsIn } from './keys.js';
import { parseYaml } from './yaml.js';

const FRONT_MATTER = /^\s*---([\s\S]*?)(?:\n---|$)/;

/** Front matter that is not YAML becomes one entry, whole, since harnesses repair or even run it. */
function settingsIn(front: string, reading: Reading): Item[] {
  try {
    if (/^[ \t]*\r?\n/.test(front)) return itemsIn(parseYaml(front), reading);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
  return [{ path: ['front matter'], value: front.trim() }];
}

/** Whether the front matter has no entries once values are quoted, as harnesses do for a stray colon. */
function onlyDescribes(front: string, reading: Reading): boolean {
  const mended = front.replace(/^([\w-]+): +(.+)$/gm, (_, key, value) => `${key}: ${JSON.stringify(value)}`);
  return settingsIn(mended, reading).length === 0;
}

export const markdown: FileFormat = {
  items(bytes, reading) {
    const text = new TextDecoder().decode(bytes);
    const front = FRONT_MATTER.exec(text)?.[1];
    const commands = reading.inline ? text.match(new RegExp(reading.inline, 'g')) : null;
    if (!commands && onlyDescribes(front ?? '\n', reading)) return [];
    return [
      ...(front?.trim() ? settingsIn(front, reading) : []),
      ...(commands ? [{ path: ['inline commands'], value: [...commands] }] : []),
    ];
  },
};
