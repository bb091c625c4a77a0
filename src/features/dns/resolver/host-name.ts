export const MAX_NAME_LENGTH = 253;

/** Underscores are for service names such as `_imap._tcp`. */
const LABEL = /^[a-z0-9_-]{1,63}$/;

/** Whether `name` is one that a client may ask for, in lower case and with no final dot. */
export function isHostName(name: unknown): name is string {
  return (
    typeof name === 'string' &&
    name.length <= MAX_NAME_LENGTH &&
    name.split('.').every((label) => LABEL.test(label))
  );
}

/** The lower-case dotted name, or undefined if a label holds a dot or is not printable ASCII. */
export function dottedName(labels: string[]): string | undefined {
  const unambiguous = labels.every((label) => /^[!-~]+$/.test(label) && !label.includes('.'));
  return unambiguous ? labels.join('.').toLowerCase() : undefined;
}

/** Spells any name as a zone file does: `\DDD` for a dot in a label, a backslash or an unprintable byte. */
export function spelledName(labels: string[]): string {
  const escaped = (byte: string): string => `\\${String(byte.charCodeAt(0)).padStart(3, '0')}`;
  return labels.map((label) => label.replace(/[^!-~]|[.\\]/g, escaped).toLowerCase()).join('.') || '.';
}

export function isSpelledName(name: unknown): name is string {
  return typeof name === 'string' && name.length <= '\\DDD'.length * MAX_NAME_LENGTH && /^[!-~]+$/.test(name);
}
