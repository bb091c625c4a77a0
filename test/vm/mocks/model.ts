import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { anthropicMessages } from './dialects/anthropic-messages.js';
import { chatCompletions } from './dialects/chat-completions.js';
import type { Dialect, Reply } from './dialects/dialect.js';
import { gemini } from './dialects/gemini.js';
import { openaiResponses } from './dialects/openai-responses.js';
import { destinationOf, listenEverywhere } from './listen.js';
import { ports } from './network.js';
import type { ModelRequest, ModelScript } from './protocol.js';
import { toolCallFor } from './tool-calls.js';
import { lifelikeVoice, plainVoice, type Voice } from './voice.js';

const dialects: Dialect<unknown>[] = [anthropicMessages, openaiResponses, chatCompletions, gemini];
const emptyScript: ModelScript = { commands: [], answer: 'Done.' };

const pathOf = (url: string) => url.replace(/\?.*/, '');
const dialectOf = (path: string) => dialects.find((dialect) => dialect.path.test(path));

/** Plays a script. Its place in it is the number of tool results in the request, so retries are harmless. */
export class ModelMock {
  requests: ModelRequest[] = [];
  script = emptyScript;

  reset(): void {
    this.script = emptyScript;
  }

  listen(): Promise<void> {
    const server = createServer((request, response) => this.serve(request, response));
    return listenEverywhere(server, ports.model);
  }

  understands({ url = '' }: IncomingMessage): boolean {
    return dialectOf(pathOf(url)) !== undefined;
  }

  serve(request: IncomingMessage, response: ServerResponse): void {
    this.#answer(request, response).catch((error) => sendError(response, 400, String(error)));
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', url = '', headers } = request;
    const { to } = destinationOf(request.socket);
    const received = await text(request);
    const at = Number(process.hrtime.bigint()) / 1e6;
    const logged: ModelRequest = { at, to, method, url, headers, toolResults: [], body: received };
    this.requests.push(logged);

    const path = pathOf(url);
    const dialect = dialectOf(path);
    if (!dialect) return sendError(response, 404, `The mock model does not serve ${path}`);

    const body: unknown = JSON.parse(logged.body);
    logged.toolResults = dialect
      .toolResults(body)
      .map((result) => (typeof result === 'string' ? result : JSON.stringify(result)));
    const { commands, answer, lifelike, answeredFile } = this.script;
    const place = logged.toolResults.length;
    const step = commands[place];
    const tools = dialect.tools(body);
    // A request without tools is on the side, as for a title, and gets the answer alone.
    const call = step === undefined ? undefined : toolCallFor(step, tools);
    const voice = lifelike ? lifelikeVoice(`${lifelike.seed} ${place}`) : plainVoice;
    const prose = tools.length > 0 ? voice.prose : '';
    const said = call ? prose : `${prose}\n\n${answer}`.trimStart();
    const turn = { id: `mock${this.requests.length}`, path, text: said, call, deltas: voice.deltas };
    await send(response, dialect.reply(body, turn), voice);
    if (answeredFile && step === undefined) writeFileSync(answeredFile, '');
  }
}

async function send(response: ServerResponse, reply: Reply, { pauseMs }: Voice): Promise<void> {
  if (pauseMs) await sleep(pauseMs.first);
  if ('json' in reply) return sendJson(response, 200, reply.json);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (!pauseMs) return void response.end(reply.events.map(frame).join(''));
  for (const event of reply.events) {
    response.write(frame(event));
    await sleep(pauseMs.between);
  }
  response.end();
}

function sendJson(response: ServerResponse, status: number, json: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
}

function frame(event: string | Record<string, unknown>): string {
  if (typeof event === 'string') return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

function sendError(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) response.destroy();
  else sendJson(response, status, { error: { message } });
}
