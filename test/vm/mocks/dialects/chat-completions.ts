import type { Dialect, Schema, Turn } from './dialect.js';

interface Body {
  model: string;
  stream?: boolean;
  tools?: { function?: { name: string; parameters?: Schema } }[];
  messages: { role: string; content?: unknown }[];
}

const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };

export const chatCompletions: Dialect<Body> = {
  path: /\/chat\/completions$/,

  tools: ({ tools = [] }) =>
    tools
      .flatMap((tool) => tool.function ?? [])
      .map(({ name, parameters }) => ({ name, schema: parameters })),

  toolResults: ({ messages }) =>
    messages.filter(({ role }) => role === 'tool').map(({ content }) => content ?? ''),

  reply({ model, stream }, turn) {
    const common = { id: turn.id, created: 0, model };
    const finish_reason = turn.call ? 'tool_calls' : 'stop';
    if (!stream) {
      const choices = [{ index: 0, message: wholeMessage(turn), finish_reason }];
      return { json: { ...common, object: 'chat.completion', choices, usage } };
    }
    const chunk = (delta: object, reason: string | null) => ({
      ...common,
      object: 'chat.completion.chunk',
      choices: [{ index: 0, delta, finish_reason: reason }],
    });
    const chunks = messageDeltas(turn).map((delta) => chunk(delta, null));
    return { events: [...chunks, { ...chunk({}, finish_reason), usage }, '[DONE]'] };
  },
};

function functionCall(id: string, name: string, args: string): object {
  return { index: 0, id: `call_${id}`, type: 'function', function: { name, arguments: args } };
}

function wholeMessage({ id, text, call }: Turn): object {
  const tool_calls = call && [functionCall(id, call.name, JSON.stringify(call.input))];
  return { role: 'assistant', content: text || null, tool_calls };
}

function messageDeltas({ id, text, call, deltas }: Turn): object[] {
  const said = [{ role: 'assistant', content: '' }, ...deltas(text).map((content) => ({ content }))];
  if (!call) return said;
  const pieces = deltas(JSON.stringify(call.input)).map((piece) => ({
    index: 0,
    function: { arguments: piece },
  }));
  return [...said, ...[functionCall(id, call.name, ''), ...pieces].map((part) => ({ tool_calls: [part] }))];
}
