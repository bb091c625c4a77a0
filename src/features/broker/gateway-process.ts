/** Starts one gateway process. */
import * as v from 'valibot';
import { runningProgram } from '../../core/events/recorder.js';
import { checked, type Helper, offeredPort } from '../../sys/helper/helper.js';
import { startProcess } from '../../sys/helper/start.js';
import { GARBAGE_OPTIONS } from './gateway/garbage.js';
import {
  CONNECTION,
  type DaemonCalls,
  type GatewayCalls,
  type GatewaySettings,
  OVERSTEP,
  type Ports,
  USE,
  type Use,
  WANTED_SECRET,
} from './gateway/protocol.js';

/** Room for a full batch of uses, even if every character in it is escaped. */
const MAX_MESSAGE_LENGTH = 8 << 20;

/** Each is asynchronous, so that its failure is an answer and not a broken protocol. */
export type GatewayAnswers = {
  [Name in 'credential' | 'hostKeys' | 'mayConnect' | 'ask']: (
    ...body: Parameters<DaemonCalls[Name]>
  ) => Promise<ReturnType<DaemonCalls[Name]>>;
};

export interface GatewayProcessHooks {
  answers: GatewayAnswers;
  listening(ports: Ports): void;
  record(use: Use): void;
}

export function startGateway(
  entry: string,
  settings: GatewaySettings,
  { answers, listening, record }: GatewayProcessHooks,
): Helper<GatewayCalls> {
  const { plain, tls } = settings.ports;
  return startProcess<GatewayCalls>({
    name: 'it',
    entry,
    settings,
    nodeFlags: GARBAGE_OPTIONS,
    maxMessageLength: MAX_MESSAGE_LENGTH,
    replies: { update: v.void(), sync: v.void() },
    started: checked(v.object({ plain: offeredPort(plain), tls: offeredPort(tls) }), listening),
    handlers: {
      credential: checked(WANTED_SECRET, (wanted) => answers.credential(wanted)),
      hostKeys: checked(WANTED_SECRET, (wanted) => answers.hostKeys(wanted)),
      mayConnect: checked(CONNECTION, (connection) => answers.mayConnect(connection)),
      ask: checked(OVERSTEP, (overstep) => answers.ask(overstep)),
      program: checked(v.pipe(v.number(), v.safeInteger()), runningProgram),
      uses: checked(v.array(USE), (uses) => uses.forEach(record)),
    },
  });
}
