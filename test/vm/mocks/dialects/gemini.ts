import type { Dialect } from './dialect.js';

interface Body {
  tools?: { functionDeclarations?: { name: string }[] }[];
  contents: { parts: { functionResponse?: { response: unknown } }[] }[];
}

const shellTool = 'run_shell_command';

export const gemini: Dialect<Body> = {
  path: /:(streamG|g)enerateContent$/,

  toolResults: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => functionResponse?.response ?? []),

  reply({ tools = [] }, { path, command, answer }) {
    const offered = tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations);
    const callsShell = command !== undefined && offered.some(({ name }) => name === shellTool);
    const part = callsShell ? { functionCall: { name: shellTool, args: { command } } } : { text: answer };
    const response = {
      candidates: [{ index: 0, content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
    };
    return path.includes(':stream') ? { events: [response] } : { json: response };
  },
};
