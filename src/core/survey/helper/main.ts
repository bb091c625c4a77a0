/** A survey helper. It stays root, since it reads every user's home, and it writes nothing. */
import { statSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import { accountOf, ownerOf, uidOf } from '../../../sys/accounts.js';
import { becomeUser } from '../../../sys/become-user.js';
import { serveDaemon } from '../../../sys/helper/serve.js';
import { passwdPeople, writtenHomes } from '../../../sys/homes.js';
import { entryAt } from '../../../sys/plain-files.js';
import { realPath } from '../../../sys/real-path.js';
import { parsePolicy } from '../../generations/parse.js';
import { isStillLinked } from '../hard-links.js';
import { Areas } from './areas.js';
import { compileLayer } from './layers.js';
import { readStart, scriptOf } from './processes.js';
import { REMEMBERED_POLICIES, type SurveyCalls } from './protocol.js';

const ACCOUNT_SOURCES = ['/etc/passwd', '/home'];

function stampOf(path: string): string {
  const found = attempt(() => statSync(path));
  return `${found?.dev} ${found?.ino} ${found?.ctimeMs}`;
}

/** Root may be refused what its user is not, as on NFS. */
function mayExist(path: string): boolean {
  return attempt(() => entryAt(path) !== undefined) ?? true;
}

serveDaemon<undefined, SurveyCalls>(() => {
  becomeUser({ uid: process.getuid?.() ?? 0 });
  let policies: [number, Areas][] = [];
  return {
    async learnPolicy({ number, text }) {
      const areas = new Areas(await parsePolicy(text));
      policies = [...policies.slice(1 - REMEMBERED_POLICIES), [number, areas]];
    },
    listHomes() {
      const stamp = ACCOUNT_SOURCES.map(stampOf).join();
      const uids = new Map(writtenHomes().map((home) => [home, [] as number[]]));
      for (const { uid, home } of passwdPeople()) uids.get(home)?.push(uid);
      return { stamp, homes: [...uids].map(([written, own]) => ({ written, uids: own })) };
    },
    resolveHome: ({ written, uids }) => ({
      real: realPath(written),
      accounts: [...new Set([...uids, ...ownerOf(written)])].map(accountOf),
    }),
    searchArea: (question) => (new Map(policies).get(question.policy) as Areas).search(question),
    stillLinked: (files) => files.filter(isStillLinked),
    account: accountOf,
    uids: (users) =>
      Object.fromEntries(
        users.flatMap((user) => {
          const uid = uidOf(user);
          return uid === undefined ? [] : [[user, uid]];
        }),
      ),
    processStart: readStart,
    scripts: (pids) => pids.map(scriptOf),
    existing: (paths) => paths.filter(mayExist),
    compileLayer,
  };
});
