/** Starts a helper as a process or as a thread. */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { Worker } from 'node:worker_threads';
import * as v from 'valibot';
import { atNormalPriority, HELPER_ENVIRONMENT } from '../spawn.js';
import { type Calls, CHANNEL_DESCRIPTOR, readLines } from './channel.js';
import { describeFault, Helper, type HelperOptions, type Replies } from './helper.js';

export const START_MS = 60_000;
const MAX_MESSAGE_LENGTH = 512 * 1024;
const MAX_UNSENT_BYTES = 16 << 20;
const MAX_ERROR_LENGTH = 1000;

export interface ProcessOptions<Remote extends Calls> extends HelperOptions<Remote> {
  replies: Replies<Remote>;
  nodeFlags?: string[];
  maxMessageLength?: number;
  /** Its standard error goes into the report of its exit. Not for a helper that holds secrets. */
  quoteStderr?: boolean;
}

const printable = (text: string): string => text.slice(0, MAX_ERROR_LENGTH).replace(/[^ -~]+/g, ' ');

const MESSAGE = v.object({
  id: v.optional(v.pipe(v.number(), v.safeInteger())),
  name: v.optional(v.string()),
  body: v.optional(v.unknown()),
  error: v.optional(v.pipe(v.string(), v.transform(printable))),
});

/**
 * Messages are lines of JSON. Node's own channel is not used: it has no limit on length, and a malformed
 * message on it throws where nothing can catch it.
 */
export function startProcess<Remote extends Calls>(options: ProcessOptions<Remote>): Helper<Remote> {
  const { entry, nodeFlags = [], maxMessageLength = MAX_MESSAGE_LENGTH, quoteStderr } = options;
  return new Helper({ startMs: START_MS, ...options }, (helper) => {
    const child = atNormalPriority(() =>
      spawn(process.execPath, [...nodeFlags, entry], {
        cwd: '/',
        env: HELPER_ENVIRONMENT,
        // The helper then has no terminal, and a Ctrl-C meant for the daemon does not look like a crash.
        detached: true,
        stdio: ['ignore', 'ignore', quoteStderr ? 'pipe' : 'ignore', 'pipe'],
      }),
    );
    let stderr = '';
    const exited = new Promise<string>((resolve) => {
      child.on('error', ({ message }) => resolve(`could not be run: ${message}`));
      child.on('close', (status, signal) =>
        resolve(`ended with ${signal ?? `status ${status}`}${stderr && `: ${stderr}`}`),
      );
    });
    child.stderr?.on('data', (chunk) => {
      stderr = printable(stderr + chunk);
    });
    // When the daemon is out of descriptors, Node makes no streams.
    const socket = child.stdio?.[CHANNEL_DESCRIPTOR] as Socket | undefined;
    if (!socket) throw new Error(`${options.name} could not be run: too many open files`);
    socket.on('error', (error: NodeJS.ErrnoException) => {
      // A failed system call means that the process is ending, and its exit says why.
      if (error.syscall) child.kill('SIGKILL');
      else helper.kill(`broke the protocol: ${describeFault(error)}`);
    });
    readLines(socket, maxMessageLength, (line) => helper.receive(v.parse(MESSAGE, JSON.parse(line))));
    return {
      pid: child.pid,
      exited,
      kill: () => child.kill('SIGKILL'),
      send: (message) =>
        socket.writableLength > MAX_UNSENT_BYTES
          ? helper.kill('stopped reading')
          : socket.write(`${JSON.stringify(message)}\n`),
    };
  });
}

export function startThread<Remote extends Calls>(options: HelperOptions<Remote>): Helper<Remote> {
  return new Helper(options, (helper) => {
    const worker = atNormalPriority(() => new Worker(options.entry, { execArgv: [] }));
    worker.on('message', (message) => helper.receive(message));
    // SQLite's errors cross from a thread with only their code.
    worker.on('error', ({ message, code }: NodeJS.ErrnoException) =>
      helper.kill(`failed: ${message ?? code}`),
    );
    return {
      exited: new Promise((resolve) => worker.on('exit', () => resolve('ended'))),
      kill: () => void worker.terminate(),
      send: (message) => worker.postMessage(message),
    };
  });
}
