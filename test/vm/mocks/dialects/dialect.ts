export interface Schema {
  properties?: Record<string, unknown>;
}

export interface Tool {
  name: string;
  schema: Schema | undefined;
}

export interface ToolCall {
  name: string;
  /** A string for a tool that takes free text. */
  input: Record<string, unknown> | string;
}

export interface Turn {
  id: string;
  path: string;
  /** What the model says, before the call if there is one. It may be empty. */
  text: string;
  call: ToolCall | undefined;
  /** Cuts a text into the pieces in which it is streamed. */
  deltas(text: string): string[];
}

export type StreamEvent = string | Record<string, unknown>;
export type Reply = { json: unknown } | { events: StreamEvent[] };

/** One vendor's wire format. */
export interface Dialect<Body> {
  path: RegExp;
  tools(body: Body): Tool[];
  toolResults(body: Body): unknown[];
  reply(body: Body, turn: Turn): Reply;
}
