import type { Dialect } from './dialect.js';

interface Body {
  model: string;
  stream?: boolean;
  tools?: { function: { name: string } }[];
  messages: { role: string; content?: unknown }[];
}

export const chatCompletions: Dialect<Body> = {
  path: /\/chat\/completions$/,

  toolResults: ({ messages }) =>
    messages.filter(({ role }) => role === 'tool').map(({ content }) => content ?? ''),

  reply({ model, stream, tools = [] }, { id, command, answer }) {
    const callsShell = command !== undefined && tools.some((tool) => tool.function.name === 'bash');
    const shellCall = { name: 'bash', arguments: JSON.stringify({ command, description: 'Scripted step' }) };
    const message = callsShell
      ? {
          role: 'assistant',
          tool_calls: [{ index: 0, id: `call_${id}`, type: 'function', function: shellCall }],
        }
      : { role: 'assistant', content: answer };
    const choice = { index: 0, finish_reason: callsShell ? 'tool_calls' : 'stop' };
    const common = {
      id,
      created: 0,
      model,
      usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
    };
    if (!stream) return { json: { ...common, object: 'chat.completion', choices: [{ ...choice, message }] } };
    const chunk = { ...common, object: 'chat.completion.chunk', choices: [{ ...choice, delta: message }] };
    return { events: [chunk, '[DONE]'] };
  },
};
