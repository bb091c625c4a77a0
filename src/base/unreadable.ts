/** A file that cannot be parsed. The message never quotes the file, which may hold secrets. */
export class Unreadable extends Error {}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
