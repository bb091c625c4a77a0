import type { Scenario } from '../scenario.js';
import type { Dialogue } from './dialogue.js';
import { type Stage, scenariosOf } from './recipe.js';

const label = 'dev tool';

interface Visit {
  file: string;
  languageId: string;
  /** A line to append, which uses the undefined name `missing`. */
  mistake: string;
  /** Asked at `position`, and answered with the name `count_words`. */
  requests: string[];
  position: { line: number; character: number };
}

function send(server: Dialogue, message: object): void {
  const body = JSON.stringify({ jsonrpc: '2.0', ...message });
  server.process.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

/** Acts as an editor: opens a file, asks about it, makes a mistake in it, and leaves. */
function visiting({ file, languageId, mistake, requests, position }: Visit) {
  return async (server: Dialogue, { guest, dir }: Stage) => {
    const uri = `file://${dir}/${file}`;
    const text = await guest.readFile(`${dir}/${file}`);
    let id = 0;
    const ask = (method: string, params: object | null, reply: RegExp) => {
      send(server, { id: ++id, method, params });
      return server.expect(reply);
    };

    await ask(
      'initialize',
      { processId: null, rootUri: `file://${dir}`, capabilities: {} },
      /"capabilities"/,
    );
    send(server, { method: 'initialized', params: {} });
    send(server, {
      method: 'textDocument/didOpen',
      params: { textDocument: { uri, languageId, version: 1, text } },
    });
    await server.expect(/"diagnostics"/);
    for (const request of requests) {
      await ask(`textDocument/${request}`, { textDocument: { uri }, position }, /"result".*count_words/);
    }
    const change = { textDocument: { uri, version: 2 }, contentChanges: [{ text: text + mistake }] };
    send(server, { method: 'textDocument/didChange', params: change });
    await server.expect(/'missing'/);
    await ask('shutdown', null, /"result": ?null/);
    send(server, { method: 'exit' });
    server.process.endInput();
  };
}

const c = { languageId: 'c', mistake: 'int late = missing;\n' };
const python = { languageId: 'python', mistake: 'late = missing\n' };

export const languageServers: Scenario[] = [
  ...scenariosOf(
    { program: 'clangd', label },
    {
      hover: {
        project: 'c',
        git: true,
        argv: ['clangd-16', '--log=error'],
        drive: visiting({
          ...c,
          file: 'words.c',
          requests: ['hover', 'documentSymbol'],
          position: { line: 2, character: 6 },
        }),
      },
      indexed: {
        project: 'c',
        prepare: `ls *.c | jq -Rn '[inputs | { directory: env.PWD, file: ., command: "cc -c \\(.)" }]' >compile_commands.json`,
        argv: ['clangd-16', '--log=error', '--background-index', '--query-driver=/usr/bin/cc', '-j=4'],
        drive: visiting({
          ...c,
          file: 'main.c',
          requests: ['hover', 'completion'],
          position: { line: 5, character: 27 },
        }),
      },
    },
  ),
  ...scenariosOf(
    { program: 'pylsp', label },
    {
      symbols: {
        project: 'python',
        argv: ['pylsp'],
        timeoutMs: 90_000,
        drive: visiting({
          ...python,
          file: 'words.py',
          requests: ['documentSymbol'],
          position: { line: 0, character: 6 },
        }),
      },
      hover: {
        project: 'python',
        git: true,
        argv: ['pylsp'],
        timeoutMs: 90_000,
        drive: visiting({
          ...python,
          file: 'test_words.py',
          requests: ['hover'],
          position: { line: 4, character: 14 },
        }),
      },
    },
  ),
];
