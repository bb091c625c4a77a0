/** Defines a request of the control socket: who may make it, the schema of its body, and its handler. */
import { posix } from 'node:path';
import * as v from 'valibot';
import type { Caller } from '../kernel/membership.js';
import { Refusal } from './protocol.js';

const MAX_TEXT_LENGTH = 4096;

/** Whose events a caller may read: everyone's if it is empty, one user's, or those `within` one tree. */
export interface Scope {
  uid?: number;
  within?: number;
}

export interface Rights {
  /** An enforced rule applies to the caller. */
  isLimited: boolean;
  /** The caller is root, and is not limited. */
  isAdministrator: boolean;
  scope: Scope;
}

/** What a request's handler receives. */
export interface Exchange<Body = unknown, Item = never> extends Rights {
  caller: Caller;
  body: Body;
  /** Sends part of a long answer, and resolves when the client can take more. */
  send(items: Item[]): Promise<void>;
  closed: AbortSignal;
}

/** A `person` is any caller that is not limited. */
export type Audience = 'anyone' | 'person' | 'administrator';

export interface Request<Schema extends v.GenericSchema = v.GenericSchema, Result = unknown, Item = unknown> {
  who: Audience;
  body: Schema;
  answer(exchange: Exchange<v.InferOutput<Schema>, Item>): Result | Promise<Result>;
}

export type RequestTable = Record<string, Request>;

/** A handler that sends items names their type in its parameter, as in `Exchange<Body, Item>`. */
export function request<Schema extends v.GenericSchema, Result, Item = never>(
  who: Audience,
  body: Schema,
  answer: Request<Schema, Result, Item>['answer'],
): Request<Schema, Result, Item> {
  return { who, body, answer };
}

export type BodyOf<Schema extends v.GenericSchema> = v.InferOutput<Schema>;

/** Any user, and any agent, can write to the socket. Fields that the schema lacks are dropped. */
export function readBody<Schema extends v.GenericSchema>(schema: Schema, body: unknown): BodyOf<Schema> {
  const { success, output, issues } = v.safeParse(schema, body, { abortEarly: true, message: '' });
  if (success) return output;
  const [{ message, path }] = issues;
  throw new Refusal('usage', message || `the request's ${path?.[0].key ?? 'body'} is malformed`);
}

// Schemas that several requests share.
export const noBody = v.object({});
export const text = v.pipe(v.string(), v.maxLength(MAX_TEXT_LENGTH));
export const flag = v.optional(v.boolean(), false);
export const id = v.pipe(v.number(), v.safeInteger());
export const unsigned32 = v.pipe(id, v.minValue(0), v.maxValue(0xffff_ffff));
export const time = v.pipe(
  text,
  v.check((written) => !Number.isNaN(Date.parse(written))),
);
/** One character for each byte, and no `.` or `..`. */
export const absolutePath = v.pipe(
  text,
  v.check(
    (path) => !path.includes('\0') && !/[\u0100-\uffff]/.test(path) && posix.resolve('/', path) === path,
  ),
);
