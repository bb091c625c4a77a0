/** The manual page, agentguard(1). */
import {
  APPLIED_POLICY,
  DAEMON_UNIT,
  PIN_DIRECTORY,
  READY_UNIT,
  RUN_DIRECTORY,
  STATE_DIRECTORY,
  UNIT_DIRECTORY,
} from '../src/sys/locations.js';
import { type CommandNode, everyCommand, ownFlags } from './command-tree.js';

const EXIT_STATUSES = {
  0: 'yes',
  1: 'no: denied, not verified, or nothing is enforced',
  2: 'bad usage, or a bad policy',
  3: 'it cannot be done here: the kernel, privilege or the daemon',
  '125, 126, 127':
    "run failed, or could not execute or find the command; any other status of run is the command's own",
};

const FILES = {
  [APPLIED_POLICY]: 'the policy that is loaded at boot',
  [`${UNIT_DIRECTORY}/${DAEMON_UNIT}, ${READY_UNIT}`]: 'the units, which apply writes and off removes',
  [STATE_DIRECTORY]: 'the journal, receipts, keys and secrets',
  [RUN_DIRECTORY]: "the daemon's socket",
  [PIN_DIRECTORY]: 'the pinned BPF programs and maps',
};

/** Text that roff prints as it is. */
function roff(text: string): string {
  const escapes: Record<string, string> = {
    '\\': '\\e',
    '-': '\\-',
    "'": '\\(aq',
    '"': '\\(dq',
    '~': '\\(ti',
    '`': '\\(ga',
    '^': '\\(ha',
  };
  return text
    .replace(/[\\\-'"~`^]/g, (character) => escapes[character] as string)
    .replace(
      /[^\0-\x7f]/gu,
      (character) => `\\[u${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}]`,
    )
    .replace(/^\./gm, '\\&.');
}

function definitions(entries: [string, string][]): string[] {
  return entries.flatMap(([term, meaning]) => ['.TP', `\\fB${roff(term)}\\fR`, roff(meaning)]);
}

function flagsOf(command: CommandNode): string[] {
  return definitions(ownFlags(command).map(({ term, description }) => [term, description]));
}

function examplesOf({ examples }: CommandNode): string[] {
  return examples.length > 0 ? ['.PP', '.EX', ...examples.map(roff), '.EE'] : [];
}

function section(command: CommandNode): string[] {
  return [
    `.SS ${roff(`${command.path} ${command.usage}`)}`,
    roff(command.description),
    ...flagsOf(command),
    ...examplesOf(command),
  ];
}

export function manualPage(root: CommandNode, version: string): string {
  return [
    `.TH AGENTGUARD 1 "" "agentguard ${version}" "User Commands"`,
    '.nh',
    '.ad l',
    '.SH NAME',
    'agentguard \\- hold AI agents to a policy that the kernel enforces',
    '.SH SYNOPSIS',
    `\\fBagentguard\\fR ${roff(root.usage)}`,
    '.SH DESCRIPTION',
    roff(`${root.description} Every command takes --help.`),
    ...flagsOf(root),
    ...examplesOf(root),
    '.SH COMMANDS',
    ...root.children.flatMap(everyCommand).flatMap(section),
    '.SH EXIT STATUS',
    ...definitions(Object.entries(EXIT_STATUSES)),
    '.SH FILES',
    ...definitions(Object.entries(FILES)),
    '.SH SEE ALSO',
    'The policy language and the threat model are in /usr/share/doc/agentguard/docs.',
    '',
  ].join('\n');
}
