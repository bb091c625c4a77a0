import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { anthropicMessages } from './dialects/anthropic-messages.js';
import { chatCompletions } from './dialects/chat-completions.js';
import type { Dialect, Reply } from './dialects/dialect.js';
import { gemini } from './dialects/gemini.js';
import { openaiResponses } from './dialects/openai-responses.js';
import { destinationOf, listenEverywhere } from './listen.js';
import { ports } from './network.js';
import type { ModelRequest, ModelScript } from './protocol.js';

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
    const logged: ModelRequest = { to, method, url, headers, toolResults: [], body: await text(request) };
    this.requests.push(logged);

    const path = pathOf(url);
    const dialect = dialectOf(path);
    if (!dialect) return sendError(response, 404, `The mock model does not serve ${path}`);

    const body: unknown = JSON.parse(logged.body);
    logged.toolResults = dialect
      .toolResults(body)
      .map((result) => (typeof result === 'string' ? result : JSON.stringify(result)));
    const command = this.script.commands[logged.toolResults.length];
    const id = `mock${this.requests.length}`;
    send(response, dialect.reply(body, { id, path, command, answer: this.script.answer }));
  }
}

function send(response: ServerResponse, reply: Reply, status = 200): void {
  if ('json' in reply) {
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply.json));
  } else {
    response.writeHead(status, { 'content-type': 'text/event-stream' }).end(reply.events.map(frame).join(''));
  }
}

function frame(event: string | Record<string, unknown>): string {
  if (typeof event === 'string') return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

function sendError(response: ServerResponse, status: number, message: string): void {
  send(response, { json: { error: { message } } }, status);
}
