import type { Dialect, Schema, ToolCall, Turn } from './dialect.js';

interface Body {
  model: string;
  stream?: boolean;
  tools?: { name: string; input_schema?: Schema }[];
  messages: { content: string | { type: string; content?: unknown }[] }[];
}

interface Block {
  whole: object;
  empty: object;
  deltas: object[];
}

export const anthropicMessages: Dialect<Body> = {
  path: /\/messages$/,

  tools: ({ tools = [] }) => tools.map(({ name, input_schema }) => ({ name, schema: input_schema })),

  toolResults: ({ messages }) =>
    messages
      .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
      .filter(({ type }) => type === 'tool_result')
      .map(({ content }) => content ?? ''),

  reply({ model, stream }, turn) {
    const { id, text, call } = turn;
    const blocks = [...(text ? [textBlock(turn)] : []), ...(call ? [toolUseBlock(turn, call)] : [])];
    const stop_reason = call ? 'tool_use' : 'end_turn';
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, usage };
    if (!stream) return { json: { ...message, content: blocks.map(({ whole }) => whole), stop_reason } };
    return {
      events: [
        { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
        ...blocks.flatMap(({ empty, deltas }, index) => [
          { type: 'content_block_start', index, content_block: empty },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ]),
        { type: 'message_delta', delta: { stop_reason }, usage },
        { type: 'message_stop' },
      ],
    };
  },
};

function toolUseBlock({ id, deltas }: Turn, { name, input }: ToolCall): Block {
  const empty = { type: 'tool_use', id: `toolu_${id}`, name, input: {} };
  return {
    whole: { ...empty, input },
    empty,
    deltas: deltas(JSON.stringify(input)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
  };
}

function textBlock({ text, deltas }: Turn): Block {
  return {
    whole: { type: 'text', text },
    empty: { type: 'text', text: '' },
    deltas: deltas(text).map((piece) => ({ type: 'text_delta', text: piece })),
  };
}
