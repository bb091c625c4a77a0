import type { Dialect, Schema, Tool, ToolCall, Turn } from './dialect.js';

/** A tool, or a namespace of them. */
interface Offer {
  name?: string;
  parameters?: Schema;
  tools?: Offer[];
}

interface Body {
  text?: { format?: { type: string } };
  tools?: Offer[];
  input: { type?: string; output?: unknown; tools?: Offer[] }[];
}

interface Item {
  whole: { id: string };
  empty: object;
  deltaType: string;
  streamed: string;
}

export const openaiResponses: Dialect<Body> = {
  path: /\/responses$/,

  tools(body) {
    // Codex asks for a title this way, and offers a script tool that cannot reach the shell.
    if (body.text?.format?.type === 'json_schema') return [];
    return flatten([body, ...body.input].flatMap(({ tools = [] }) => tools));
  },

  toolResults: ({ input }) =>
    input.filter(({ type }) => type?.endsWith('_call_output')).map(({ output }) => output ?? ''),

  reply(_body, turn) {
    const { text, call, deltas } = turn;
    const id = `resp_${turn.id}`;
    const items = [...(text ? [messageItem(turn)] : []), ...(call ? [callItem(turn, call)] : [])];
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return {
      events: [
        { type: 'response.created', response: { id } },
        ...items.flatMap(({ whole, empty, deltaType, streamed }, output_index) => [
          { type: 'response.output_item.added', output_index, item: empty },
          ...deltas(streamed).map((delta) => ({ type: deltaType, item_id: whole.id, output_index, delta })),
          { type: 'response.output_item.done', output_index, item: whole },
        ]),
        { type: 'response.completed', response: { id, usage } },
      ],
    };
  },
};

function messageItem({ id, text }: Turn): Item {
  const empty = { id: `msg_${id}`, type: 'message', role: 'assistant', content: [] };
  const whole = { ...empty, content: [{ type: 'output_text', text }] };
  return { whole, empty, deltaType: 'response.output_text.delta', streamed: text };
}

function callItem({ id }: Turn, { name, input }: ToolCall): Item {
  const [type, field, streamed] =
    typeof input === 'string'
      ? ['custom_tool_call', 'input', input]
      : ['function_call', 'arguments', JSON.stringify(input)];
  const call = { id: `item_${id}`, call_id: `call_${id}`, type, name };
  return {
    whole: { ...call, [field]: streamed },
    empty: { ...call, [field]: '' },
    deltaType: `response.${type}_${field}.delta`,
    streamed,
  };
}

function flatten(offers: Offer[]): Tool[] {
  return offers.flatMap(({ name, parameters, tools }) => {
    if (tools) return flatten(tools);
    return name ? [{ name, schema: parameters }] : [];
  });
}
