/** Names the exact act that a person would approve, for a denial that the kernel marked as one to ask about. */
import { EVENT_ASKS, EVENT_TRUNCATED } from '../../abi/generated.js';
import type { KernelEvent } from '../../kernel/events.js';
import { hostOfAddress } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';
import { policyVerb } from '../generations/attribution.js';
import type { Asking } from './recorder.js';

/** `name` is the host name that the process asked for, if it did. */
export function askingOf(
  event: KernelEvent,
  { path, name }: { path?: string; name?: string },
): Asking | undefined {
  const { flags, gates, targetKind, bytes, address, number: port } = event;
  if ((flags & (EVENT_ASKS | EVENT_TRUNCATED)) !== EVENT_ASKS) return undefined;
  const target: ExactAct['target'] =
    targetKind === 'endpoint'
      ? { kind: 'host', host: name ?? hostOfAddress(address), ports: [port] }
      : path === undefined
        ? { kind: 'abstract', name: bytes }
        : { kind: 'path', path };
  return { act: { verb: policyVerb(event.verb) ?? 'become root', target }, gates };
}
