/** What the config store's requests share. */
import * as v from 'valibot';
import type { Bytes } from '../../../base/bytes.js';
import { type Exchange, unsigned32 } from '../../../control/request.js';
import type { Inspected } from '../inventory.js';
import type { ConfigStore } from '../service.js';
import { lookQuestion } from '../watched-file.js';

/** Only an administrator may act for another user. */
export const forUser = { uid: v.optional(unsigned32) };

export type Asker<Body = unknown> = Pick<Exchange<Body>, 'caller' | 'isAdministrator' | 'body'>;

/** Returns the uid of the user whose files and agents the request is about. */
export function userOf({ caller, isAdministrator, body }: Asker<{ uid?: number }>): number {
  return (isAdministrator ? body.uid : undefined) ?? caller.uid;
}

/** Reads each file with this user's rights, even if another user's examiner watches it. */
export async function inspect(store: ConfigStore, paths: Bytes[], uid: number): Promise<Inspected[]> {
  store.catchUp();
  const files = await store.keeper.refresh(paths, uid, { asked: true });
  return Promise.all(
    files.map(async ({ path, role, look, review: { entries }, uid: watcher }): Promise<Inspected> => {
      if (look && watcher === uid) return { path, role, look, known: entries };
      const { answer } = await store.examiners.ask(uid, 'look', lookQuestion(path, role, false));
      return { path, role, look: answer, known: entries };
    }),
  );
}
