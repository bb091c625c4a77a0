/** The requests that record a program, explain a verdict and replace the model. */

import { once } from 'node:events';
import * as v from 'valibot';
import { Refusal } from '../../control/protocol.js';
import { type Exchange, id, noBody, request } from '../../control/request.js';
import type { Needs } from '../../core/core.js';
import { inTreeOf } from './descendants.js';
import { BadModel } from './model-file.js';
import type { SensorEvent } from './sensor-event.js';
import type { Classifier } from './service.js';

/** Each recording is held in memory until it ends. */
const MAX_RECORDED = 100_000;
const MAX_RECORDINGS = 4;

export function classifierRequests(
  { administration, recognition }: Needs<'administration' | 'recognition'>,
  classifier: Classifier,
) {
  let recordings = 0;

  /** Sends `ready`, then the events of the caller's next child and its descendants once the child ends. */
  async function record({
    caller,
    send,
    closed,
  }: Exchange<unknown, 'ready' | SensorEvent>): Promise<{ cutShort: boolean }> {
    if (recordings === MAX_RECORDINGS)
      throw new Refusal('cannot', `at most ${MAX_RECORDINGS} programs can be recorded at once`);
    const isCallers = inTreeOf(caller.pid);
    const ended = new AbortController();
    const events: SensorEvent[] = [];
    let child: number | undefined;
    const stop = classifier.watch((event) => {
      if (!isCallers(event) || event.pid === caller.pid) return;
      child ??= event.pid;
      const isLast = event.kind === 'exit' && event.pid === child;
      if (events.push(event) === MAX_RECORDED || isLast) ended.abort();
    });
    if (!stop)
      throw new Refusal('cannot', 'the sensor is not running; apply a policy whose classifier is not off');
    recordings++;
    try {
      closed.addEventListener('abort', () => ended.abort());
      await Promise.all([once(ended.signal, 'abort'), send(['ready'])]);
    } finally {
      recordings--;
      stop();
    }
    await send(events.slice(0, MAX_RECORDED));
    return { cutShort: events.length >= MAX_RECORDED };
  }

  return {
    record: request('anyone', noBody, record),
    // Not for a limited caller, which could try disguises until one works.
    explainProcess: request('person', v.object({ pid: id }), ({ body: { pid }, caller, isAdministrator }) => {
      const task = recognition.findTask(pid);
      if (!task || !(isAdministrator || task.uid === caller.uid))
        throw new Refusal('usage', `no process ${pid} ${isAdministrator ? '' : 'of yours '}is running`);
      return { explanation: classifier.explain(pid) };
    }),
    useModel: request(
      'administrator',
      v.object({ text: v.optional(v.string()) }),
      async ({ body, caller }) => {
        const journal = await administration.by(caller);
        try {
          classifier.useModel(body.text);
          journal({
            action: 'model',
            target: body.text === undefined ? 'the built-in one' : 'a trained one',
          });
        } catch (error) {
          throw error instanceof BadModel ? new Refusal('usage', error.message) : error;
        }
      },
    ),
  };
}
