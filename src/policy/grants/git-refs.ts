/** The names of git's refs, as a grant's `push` and a push itself spell them. */
import { quote } from '../diagnostics.js';
import { Mistake } from '../read/reporter.js';

/** Follows git-check-ref-format(1), so that no server can take the name for another. */
export function isRefName(name: string): boolean {
  return name.startsWith('refs/') && !/[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u.test(name);
}

export function parseRefPattern(written: string): string {
  const text = written.trim();
  if (isRefName(text.replaceAll('*', 'x'))) return text;
  const whole = `refs/heads/${text}`;
  throw new Mistake(
    `${quote(text)} is not a ref's whole name`,
    `write it as in ${quote(isRefName(whole.replaceAll('*', 'x')) ? whole : 'refs/heads/agent/*')}`,
  );
}
