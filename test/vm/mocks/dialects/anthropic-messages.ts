import type { Dialect } from './dialect.js';

interface Body {
  model: string;
  stream?: boolean;
  tools?: { name: string }[];
  messages: { content: string | { type: string; content?: unknown }[] }[];
}

export const anthropicMessages: Dialect<Body> = {
  path: /\/messages$/,

  toolResults: ({ messages }) =>
    messages
      .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
      .filter(({ type }) => type === 'tool_result')
      .map(({ content }) => content ?? ''),

  reply({ model, stream, tools = [] }, { id, command, answer }) {
    const shell = tools.find(({ name }) => name.toLowerCase() === 'bash');
    const { whole, empty, delta, stop_reason } =
      shell && command !== undefined ? toolUseBlock(id, shell.name, command) : textBlock(answer);
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, usage };
    if (!stream) return { json: { ...message, content: [whole], stop_reason } };
    return {
      events: [
        { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
        { type: 'content_block_start', index: 0, content_block: empty },
        { type: 'content_block_delta', index: 0, delta },
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason }, usage },
        { type: 'message_stop' },
      ],
    };
  },
};

function toolUseBlock(id: string, name: string, command: string) {
  const empty = { type: 'tool_use', id: `toolu_${id}`, name, input: {} };
  const delta = { type: 'input_json_delta', partial_json: JSON.stringify({ command }) };
  return { whole: { ...empty, input: { command } }, empty, delta, stop_reason: 'tool_use' };
}

function textBlock(text: string) {
  const empty = { type: 'text', text: '' };
  return { whole: { ...empty, text }, empty, delta: { type: 'text_delta', text }, stop_reason: 'end_turn' };
}
