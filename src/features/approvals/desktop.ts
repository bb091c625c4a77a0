/** Tells a user of a new request on their desktop. A notification has no buttons, since any program can press one. */
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import * as v from 'valibot';
import { attempt } from '../../base/attempt.js';
import { BoundedMap } from '../../base/bounded-map.js';
import { printable } from '../../policy/diagnostics.js';
import { startProcess } from '../../sys/helper/start.js';
import { builtFile } from '../../sys/locations.js';
import type { Notification, NotifierCalls } from './notifier/main.js';
import type { RequestView } from './views.js';

const RUNTIME_DIRECTORIES = '/run/user';
const ANSWER_MS = 20_000;
/** Requests that come within this time of a notification are counted in one more. */
const PAUSE_MS = 20_000;
const REMEMBERED_USERS = 4096;
const TEXT_LENGTH = 120;

function plain(text: string): string {
  const short = text.length > TEXT_LENGTH ? `…${text.slice(1 - TEXT_LENGTH)}` : text;
  return printable(short);
}

/** A body is markup. It leaves out the agent's reason, which would look like agentguard's own words. */
export function notificationOf({ id, agent, action, target }: RequestView, others: number): Notification {
  const act = `${action} ${plain(target)}`.replace(
    /[&<>"']/g,
    (character) => `&#${character.charCodeAt(0)};`,
  );
  return {
    summary: agent ? `agentguard: ${plain(basename(agent))} asks` : 'agentguard: a change waits',
    body: `${act}${others > 0 ? `, and ${others} more` : ''}\nagentguard allow ${id}, or agentguard watch`,
  };
}

export class Desktop {
  /** For each user who was notified a moment ago, the requests that have come since. */
  private readonly paused = new BoundedMap<number, RequestView[]>(REMEMBERED_USERS);

  constructor(private readonly isWaiting: (id: number) => boolean) {}

  announce(uid: number, request: RequestView): void {
    const later = this.paused.get(uid);
    if (later) later.push(request);
    // Only root's directory is read here: what lies in the user's own may hang.
    else if (attempt(() => readdirSync(RUNTIME_DIRECTORIES))?.includes(String(uid)))
      void this.notify(uid, [request]);
  }

  private async notify(uid: number, requests: RequestView[]): Promise<void> {
    const [first, ...others] = requests.filter(({ id }) => this.isWaiting(id));
    if (!first) return void this.paused.delete(uid);
    const later: RequestView[] = [];
    this.paused.set(uid, later);
    try {
      const notifier = startProcess<NotifierCalls>({
        name: 'the notifier',
        entry: builtFile('features/approvals/notifier/main.js'),
        settings: uid,
        replies: { notify: v.void() },
      });
      const notification = {
        ...notificationOf(first, others.length),
        bus: `${RUNTIME_DIRECTORIES}/${uid}/bus`,
      };
      await notifier.call('notify', notification, ANSWER_MS).finally(() => notifier.stop());
    } catch {
      // Most sessions have no desktop, and the request waits all the same.
    }
    setTimeout(() => this.notify(uid, later), PAUSE_MS).unref();
  }
}
