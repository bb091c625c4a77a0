import type { Dialect, Schema } from './dialect.js';

interface Body {
  tools?: { functionDeclarations?: { name: string; parameters?: Schema; parametersJsonSchema?: Schema }[] }[];
  contents: { parts: { functionResponse?: { response: unknown } }[] }[];
}

/** Gemini streams text by the phrase, and a function call whole. */
const deltasPerEvent = 8;

export const gemini: Dialect<Body> = {
  path: /:(streamG|g)enerateContent$/,

  tools: ({ tools = [] }) =>
    tools
      .flatMap(({ functionDeclarations = [] }) => functionDeclarations)
      .map(({ name, parameters, parametersJsonSchema }) => ({
        name,
        schema: parametersJsonSchema ?? parameters,
      })),

  toolResults: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => functionResponse?.response ?? []),

  reply(_body, { path, text, call, deltas }) {
    const pieces = deltas(text);
    const parts: object[] = [];
    while (pieces.length > 0) parts.push({ text: pieces.splice(0, deltasPerEvent).join('') });
    if (call) parts.push({ functionCall: { name: call.name, args: call.input } });
    if (!path.includes(':stream')) return { json: response(parts, true) };
    return { events: parts.map((part, index) => response([part], index === parts.length - 1)) };
  },
};

function response(parts: object[], isLast: boolean): Record<string, unknown> {
  return {
    candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: isLast ? 'STOP' : undefined }],
    usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
  };
}
