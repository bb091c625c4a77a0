/** Reads what a running process started with. Its memory may be backed by a mount that never answers. */
import { setTimeout } from 'node:timers/promises';
import type { Bytes } from '../../../base/bytes.js';
import { scriptArgument } from '../../../policy/script-argument.js';
import { accountOfProcess } from '../../../sys/accounts.js';
import { workspaceAt } from '../../../sys/git/workspace.js';
import { argumentsOf, environmentOf, isStillInExec, linkOf, terminalOf } from '../../../sys/process.js';
import { realPath } from '../../../sys/real-path.js';
import { editorPorts } from '../../addresses/editor-link.js';
import { findSettings } from '../moves.js';
import type { ProcessStart, StartQuestion } from './protocol.js';

const EXEC_POLL_MS = 2;

export async function readStart(question: StartQuestion): Promise<ProcessStart> {
  const { pid, uid, directory, isUsersOwn } = question;
  while (isStillInExec(pid)) await setTimeout(EXEC_POLL_MS);
  const variables = environmentOf(pid);
  const account = accountOfProcess(question);
  const { home } = account;
  const { workspace, gitDirectory } = directory === undefined ? question : workspaceAt(directory, home);
  const start = { account, workspace, gitDirectory, terminal: terminalOf(pid) };
  if (!isUsersOwn) return start;
  const settings = home === undefined ? [] : findSettings({ uid, home, workspace, gitDirectory, variables });
  return { ...start, own: { settings, editorPorts: editorPorts(pid) } };
}

export function scriptOf(pid: number): Bytes[] {
  const written = scriptArgument(argumentsOf(pid), linkOf(pid, 'cwd') ?? '/');
  return written ? [realPath(written), written] : [];
}
