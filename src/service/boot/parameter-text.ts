/** Adds a kernel parameter to a boot loader's file, last, since the kernel takes the last of a name. */
import type { Bytes } from '../../base/bytes.js';
import { Refusal } from '../../control/protocol.js';

/** The byte order mark is as Notepad writes it. */
const WSL_SECTION = /^(?:\xef\xbb\xbf)?[ \t]*\[wsl2\][^\r\n]*/im;
const WSL_KEY = /^([ \t]*kernelCommandLine[ \t]*=[ \t]*)((?:"[^"\r\n]*"|[^"#\r\n])*)/im;
const NEXT_SECTION = /^[ \t]*\[|$(?![\s\S])/m;
const ENTRY_OPTIONS = /^[ \t]*options[ \t][^\r\n]*/gm;

function insert(text: Bytes, at: number, added: string): Bytes {
  return text.slice(0, at) + added + text.slice(at);
}

function withLine(text: Bytes, line: string, newline = '\n'): Bytes {
  return `${text}${text === '' || text.endsWith('\n') ? '' : newline}${line}${newline}`;
}

export function addToWslConfig(text: Bytes, parameter: string): Bytes {
  if (text.includes('\0')) throw new Refusal('cannot', '.wslconfig is in UTF-16; save it as UTF-8');
  const newline = text.includes('\n') && !text.includes('\r\n') ? '\n' : '\r\n';
  const setting = `kernelCommandLine = ${parameter}`;
  const section = WSL_SECTION.exec(text);
  if (!section) return withLine(text, `[wsl2]${newline}${setting}`, newline);
  const start = section.index + section[0].length;
  const rest = text.slice(start);
  const key = WSL_KEY.exec(rest.slice(0, rest.search(NEXT_SECTION)));
  if (!key) return insert(text, start, newline + setting);
  const [, name = '', written = ''] = key;
  const value = written.trimEnd().replace(/"$/, '');
  return insert(text, start + key.index + name.length + value.length, value ? ` ${parameter}` : parameter);
}

/** For a file of the Boot Loader Specification, whose `options` lines are joined. */
export function addToEntry(text: Bytes, parameter: string): Bytes {
  const last = [...text.matchAll(ENTRY_OPTIONS)].at(-1);
  if (!last) return withLine(text, `options ${parameter}`);
  return insert(text, last.index + last[0].trimEnd().length, ` ${parameter}`);
}

/** For /etc/kernel/cmdline. */
export function addToCommandLine(text: Bytes, parameter: string): Bytes {
  return insert(text, text.trimEnd().length, ` ${parameter}`);
}

/** GRUB puts this variable after the other, and leaves it out of the recovery entries. */
export function addToGrubDefaults(text: Bytes, parameter: string): Bytes {
  return withLine(text, `GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT ${parameter}"`);
}

export function removeParameter(text: Bytes, parameter: string): Bytes {
  return text.replace(/ ?\blsm=[\w,]+/g, (found) => (found.trim() === parameter ? '' : found));
}
