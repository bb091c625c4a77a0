/** Starts one gateway process. */
import * as v from 'valibot';
import { runningProgram } from '../../core/events/recorder.js';
import { checked, type Helper, offeredPort } from '../../sys/helper/helper.js';
import { startProcess } from '../../sys/helper/start.js';
import { GARBAGE_OPTIONS } from './gateway/garbage.js';
import {
  type Credential,
  type GatewayCalls,
  type GatewaySettings,
  USE,
  type Use,
} from './gateway/protocol.js';

/** Room for a full batch of uses, even if every character in it is escaped. */
const MAX_MESSAGE_LENGTH = 8 << 20;

export interface GatewayProcessHooks {
  listening(port: number): void;
  fetchCredential(secret: string): Promise<Credential>;
  record(use: Use): void;
}

export function startGateway(
  entry: string,
  settings: GatewaySettings,
  hooks: GatewayProcessHooks,
): Helper<GatewayCalls> {
  return startProcess<GatewayCalls>({
    name: 'it',
    entry,
    settings,
    nodeFlags: GARBAGE_OPTIONS,
    maxMessageLength: MAX_MESSAGE_LENGTH,
    replies: { update: v.void(), sync: v.void() },
    started: checked(offeredPort(settings.ports), hooks.listening),
    handlers: {
      credential: checked(v.string(), hooks.fetchCredential),
      program: checked(v.pipe(v.number(), v.safeInteger()), runningProgram),
      uses: checked(v.array(USE), (uses) => uses.forEach(hooks.record)),
    },
  });
}
