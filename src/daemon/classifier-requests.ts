import { once } from 'node:events';
import { inTreeOf } from '../classifier/descendants.js';
import { BadModel } from '../classifier/model-file.js';
import type { Sighting } from '../classifier/sighting.js';
import { type Empty, Refusal } from '../control/protocol.js';
import type { Exchange, Handlers } from './exchange.js';
import { optional, text } from './request-bodies.js';

/** Each recording is held in memory until it ends. */
const MAX_RECORDED = 100_000;
const MAX_RECORDINGS = 4;

let recordings = 0;

/** Sends `ready`, and then what the caller's next child and its tree did, once that has ended. */
async function record({ daemon, caller, send, closed }: Exchange): Promise<{ cutShort: boolean }> {
  if (recordings === MAX_RECORDINGS)
    throw new Refusal('cannot', `at most ${MAX_RECORDINGS} programs can be recorded at once`);
  const isCallers = inTreeOf(caller.pid);
  const ended = new AbortController();
  const sightings: Sighting[] = [];
  let child: number | undefined;
  const stop = daemon.learning.watch((sighting) => {
    if (!isCallers(sighting) || sighting.pid === caller.pid) return;
    child ??= sighting.pid;
    const isLast = sighting.kind === 'exit' && sighting.pid === child;
    if (sightings.push(sighting) === MAX_RECORDED || isLast) ended.abort();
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
  await send(sightings.slice(0, MAX_RECORDED));
  return { cutShort: sightings.length >= MAX_RECORDED };
}

function useModel({ daemon, body }: Exchange): Empty {
  try {
    daemon.learning.useModel(optional(body.text, (value) => text(value, 'text', Number.POSITIVE_INFINITY)));
    return {};
  } catch (error) {
    throw error instanceof BadModel ? new Refusal('usage', error.message) : error;
  }
}

export const CLASSIFIER_REQUESTS: Handlers<'record' | 'useModel'> = {
  record: { who: 'anyone', answer: record },
  useModel: { who: 'administrator', answer: useModel },
};
