import type { Dialect, Turn } from './dialect.js';

interface Tool {
  name?: string;
  tools?: Tool[];
}

interface Body {
  tools?: Tool[];
  input: { type?: string; output?: unknown; tools?: Tool[] }[];
}

// Codex hands back a command that is still running after this long, and an emulated guest is slow.
const patienceMs = 300_000;

export const openaiResponses: Dialect<Body> = {
  path: /\/responses$/,

  toolResults: ({ input }) =>
    input.filter(({ type }) => type?.endsWith('_call_output')).map(({ output }) => output ?? ''),

  reply(body, turn) {
    const id = `resp_${turn.id}`;
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return {
      events: [
        { type: 'response.created', response: { id } },
        { type: 'response.output_item.done', output_index: 0, item: outputItem(body, turn) },
        { type: 'response.completed', response: { id, usage } },
      ],
    };
  },
};

function outputItem(body: Body, { id, command, answer }: Turn): object {
  const offered = toolNames([{ tools: body.tools }, ...body.input.map(({ tools }) => ({ tools }))]);
  const call = { id: `item_${id}`, call_id: `call_${id}` };
  const args = JSON.stringify({ cmd: command, yield_time_ms: patienceMs });
  if (command !== undefined && offered.includes('exec_command')) {
    return { ...call, type: 'function_call', name: 'exec_command', arguments: args };
  }
  if (command !== undefined && offered.includes('exec')) {
    return { ...call, type: 'custom_tool_call', name: 'exec', input: scriptThatRuns(args) };
  }
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    content: [{ type: 'output_text', text: answer }],
  };
}

/** Codex's default model reaches the shell only through JavaScript. */
function scriptThatRuns(args: string): string {
  return `// @exec: {"yield_time_ms": ${patienceMs}}
let result = await tools.exec_command(${args});
let output = result.output;
while (result.session_id !== undefined) {
  result = await tools.write_stdin({ session_id: result.session_id, chars: "", yield_time_ms: ${patienceMs} });
  output += result.output;
}
text(JSON.stringify({ exit_code: result.exit_code, output }));`;
}

function toolNames(tools: Tool[]): string[] {
  return tools.flatMap((tool) => (tool.tools ? toolNames(tool.tools) : (tool.name ?? [])));
}
