export interface Turn {
  id: string;
  path: string;
  /** The next command, if any is left. A request that offers no shell tool gets the answer instead. */
  command: string | undefined;
  answer: string;
}

export type Reply = { json: unknown } | { events: (string | Record<string, unknown>)[] };

/** One vendor's wire format. */
export interface Dialect<Body> {
  path: RegExp;
  toolResults(body: Body): unknown[];
  reply(body: Body, turn: Turn): Reply;
}
