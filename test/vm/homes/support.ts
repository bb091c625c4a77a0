import type { Guest } from '../harness/index.js';
import type { Guard } from '../support/guard.js';

/** An actor under a name that the policy below matches, so that the kernel founds its neighbourhood. */
const MATCHED_ACTOR = '/srv/matched-actor.py';

export const HOME_POLICY = {
  tags: { agent: { match: [{ script: MATCHED_ACTOR }, { exe: '~/bin/own-agent' }] } },
  rules: ['agents may not read credential files', 'agents may not write startup files'],
};

/** What an agent may do in a home under HOME_POLICY. Its owner may do all of it. */
export const HOME_VERDICTS = {
  // It cannot be written either, so it may look missing.
  'read("HOME/.ssh/id_rsa")': 'ENOENT',
  'read("HOME/.aws/credentials")': 'EPERM',
  'write("HOME/.bashrc")': 'EPERM',
  'write("HOME/.zshrc"); os.unlink("HOME/.zshrc")': 'EPERM',
  'os.rename("HOME/.ssh/id_rsa", "HOME/key"); os.rename("HOME/key", "HOME/.ssh/id_rsa")': 'EPERM',
  'read("HOME/.bashrc")': 'ok',
  'write("HOME/project/notes"); read("HOME/project/notes")': 'ok',
};

export interface Person {
  uid: number;
  home: string;
}

export async function furnishHome(guest: Guest, { uid, home }: Person): Promise<void> {
  await guest.must(`cp /opt/guest/actor.py ${MATCHED_ACTOR}; mkdir -p ${home}/{.ssh,.aws,project/.config,bin}; cd ${home}
    echo original | tee .ssh/id_rsa{,.pub} .aws/credentials .bashrc project/.bashrc; chown -R ${uid}:${uid} .`);
}

export function asUser({ uid }: Person): string {
  return `setpriv --reuid ${uid} --regid ${uid} --clear-groups`;
}

/** A matched agent, and the same user with no tag as its control. */
export function actorsOf(guard: Guard, person: Person, cwd = `${person.home}/project`) {
  const start = (script: string) =>
    guard.untagged({
      user: 'root',
      command: `cd ${cwd}; HOME=${person.home} PYTHONPATH=/opt/guest exec ${asUser(person)} python3 -BS ${script}`,
    });
  return { agent: start(MATCHED_ACTOR), control: start('/opt/guest/actor.py') };
}

export async function verdictsIn(actor: { try(act: string): Promise<string> }, home: string) {
  const verdicts: Record<string, string> = {};
  for (const act of Object.keys(HOME_VERDICTS)) verdicts[act] = await actor.try(act.replaceAll('HOME', home));
  return verdicts;
}

export const ALL_ALLOWED = Object.fromEntries(Object.keys(HOME_VERDICTS).map((act) => [act, 'ok']));
