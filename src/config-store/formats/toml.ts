import { parse, TomlError } from 'smol-toml';
import { type FileFormat, Unreadable } from './format.js';
import { itemsIn } from './keys.js';
import { textOf } from './text.js';

export const toml: FileFormat = {
  items(bytes, reading) {
    try {
      return itemsIn(parse(textOf(bytes), { integersAsBigInt: 'asNeeded' }), reading);
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      const fault = /redefine/.test(error.message.split('\n')[0] ?? '')
        ? 'has a duplicate key'
        : 'is not valid TOML';
      throw new Unreadable(`${fault} on line ${error.line}`);
    }
  },
};
