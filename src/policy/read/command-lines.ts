/** Recognises a command line written where a path belongs. The kernel judges a program, not its arguments. */
import { quote } from '../diagnostics.js';
import { Mistake } from './reporter.js';

const GRANT = 'a grant under "secrets" or "actions"';

/** Each row: programs that people try to limit by their arguments, and what stops the effect instead. */
const REMEDIES: [programs: RegExp, remedy: string][] = [
  [
    /^(git|gh|glab|npm|pnpm|yarn|cargo|twine|aws|gcloud|az|kubectl|helm|terraform)$/,
    `to stop a push, a release or a deployment, write "agents may not read credential files" and "agents may not connect outside allowlist", and give back what is needed with ${GRANT}`,
  ],
  [
    /^(rm|rmdir|mv|cp|dd|chmod|chown|shred|truncate|find|sed|tee)$/,
    'to keep files from being changed or removed, write "agents may not write outside the workspace"',
  ],
  [
    /^(curl|wget|ssh|scp|rsync|nc|pip3?)$/,
    'to limit where it connects, write "agents may not connect outside allowlist"',
  ],
  [/^(cat|less|head|tail|grep)$/, 'to keep a file from being read, write "agents may not read PATH"'],
  [/^(sudo|su|doas|apt|apt-get|dnf)$/, 'to keep agents from root, write "agents may not become root"'],
  [
    /^(docker|podman|systemctl)$/,
    'to keep a service from acting for agents, write "agents may not connect to control sockets"',
  ],
  [
    /^(node|python[\d.]*|ruby|perl|bash|sh)$/,
    'name the script alone; to keep it from being interpreted, forbid reading it',
  ],
];

const ANY_EFFECT = `forbid the effect with "read", "write" or "connect", or allow one exact command with ${GRANT}`;

const UNESCAPED_SPACE = /(?<!\\)\s/;

export function hasBareSpace(text: string): boolean {
  return UNESCAPED_SPACE.test(text);
}

function remedyFor(text: string): string | undefined {
  const [program = ''] = text.split(UNESCAPED_SPACE, 1);
  const name = program.slice(program.lastIndexOf('/') + 1);
  return REMEDIES.find(([programs]) => programs.test(name))?.[1];
}

/** Whether the text is plainly a command line: it has a flag, or words after a well-known program. */
export function isCommandLine(text: string): boolean {
  return /(?<!\\)\s--?\w/.test(text) || (hasBareSpace(text) && remedyFor(text) !== undefined);
}

export function argumentsMistake(text: string): Mistake {
  const asPath = isCommandLine(text) ? '' : '; if the space is part of the path, put the path in quotes';
  return new Mistake(
    `arguments are not judged, so ${quote(text)} matches no program`,
    (remedyFor(text) ?? ANY_EFFECT) + asPath,
  );
}
