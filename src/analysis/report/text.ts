import { printable } from '../../policy/diagnostics.js';

const MAX_LENGTH = 300;

/** Returns the text with control characters spelled out, and cut in the middle if it is long. */
export function shown(text: string): string {
  const half = MAX_LENGTH / 2;
  return printable(text.length > MAX_LENGTH ? `${text.slice(0, half)}…${text.slice(-half)}` : text);
}
