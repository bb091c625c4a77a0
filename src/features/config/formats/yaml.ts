import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { Unreadable } from '../../../base/unreadable.js';
import type { FileFormat } from './format.js';
import { itemsIn } from './keys.js';
import { textOf } from './text.js';

const OPTIONS = { schema: CORE_SCHEMA.withTags(mergeTag), maxAliases: 100 };
/** YAML 1.1, which Python reads, ends a line at each of these. */
const OLD_LINE_BREAKS = /[\u0085\u2028\u2029]/g;

export function parseYaml(text: string): unknown {
  try {
    const [document, ...others] = loadAll(text.replace(OLD_LINE_BREAKS, '\n'), OPTIONS);
    if (others.some((other) => other !== null)) throw new Unreadable('holds more than one YAML document');
    return document;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const fault = error.reason.startsWith('duplicate') ? 'has a duplicate key' : 'is not valid YAML';
    throw new Unreadable(error.mark ? `${fault} on line ${error.mark.line + 1}` : fault);
  }
}

export const yaml: FileFormat = {
  items: (bytes, reading) => itemsIn(parseYaml(textOf(bytes)), reading),
};
