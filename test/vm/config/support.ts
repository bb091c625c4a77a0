import { afterAll } from 'vitest';
import type { ConfigRow } from '../../../src/features/config/inventory.js';
import type { ChangeRow } from '../../../src/features/config/requests/reading.js';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { py, useGuard } from '../support/guard.js';

export const HOME = '/home/dev';
export const PROJECT = `${HOME}/clone`;
export const WRITE_RULE = 'agents may not write agent config';
export const TRUST_RULE = 'agents may not read untrusted config';

export const hooks = (command: string) => ({ SessionStart: [{ hooks: [{ type: 'command', command }] }] });

/** `save` is an editor's atomic save, and `until` gives the seconds that a condition took to hold. */
const HELPERS = `
def save(path, text):
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    write(path + ".tmp", text)
    os.rename(path + ".tmp", path)
def until(holds, seconds=30):
    start = time.monotonic()
    while not holds():
        if time.monotonic() - start > seconds:
            raise TimeoutError
        time.sleep(0.02)
    return time.monotonic() - start
def readable(path):
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        return True
    except PermissionError:
        return False`;

export async function equip(actor: Actor): Promise<Actor> {
  await actor.must(HELPERS);
  return actor;
}

export const save = (actor: Actor, path: string, contents: string | object) =>
  actor.must(`save(${py(path)}, ${py(typeof contents === 'string' ? contents : JSON.stringify(contents))})`);

/** A request from the actor's own process. */
export const ask = (actor: Actor, request: string, body: object) =>
  actor.must(`ask("${request}", **${py(body)})`);

export async function rows(
  actor: Actor,
  path = PROJECT,
  isDirectory = path === PROJECT,
): Promise<ConfigRow[]> {
  const { error, items } = await ask(actor, 'configList', { path, isDirectory });
  if (error) throw new Error(error);
  return items;
}

export async function changes(actor: Actor, path: string, since?: string): Promise<ChangeRow[]> {
  return (await ask(actor, 'configHistory', { path, since })).items;
}

/** What `config trust FILE --yes` does. */
export async function trust(actor: Actor, path: string): Promise<{ error?: string }> {
  const [row] = await rows(actor, path);
  return ask(actor, 'configTrust', { files: [{ path, digest: row?.digest ?? '' }] });
}

/** For the top of a test file: an empty repository, and a person in it. */
export async function useProject() {
  const guest = await useGuest();
  const guard = await useGuard(guest);
  const clean = async () => {
    await guard.ask('configUntrust', { path: HOME });
    await guest.must(`rm -rf ${PROJECT} ${HOME}/{.claude,.claude.json,.codex,.gemini,elsewhere,dotfiles}`);
  };
  await clean();
  afterAll(clean);
  await guest.must(['git', 'init', '-q', PROJECT], { user: 'dev' });
  const person = await equip(guard.untagged({ cwd: PROJECT }));
  const newAgent = async (user?: string) => equip(await guard.agent({ workspace: PROJECT, user }));
  return { guest, guard, person, newAgent };
}
