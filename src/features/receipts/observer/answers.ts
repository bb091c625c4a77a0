import { type BigIntStats, statSync } from 'node:fs';
import { attempt } from '../../../base/attempt.js';
import type { Bytes } from '../../../base/bytes.js';
import { findRepository, type Repository, readHead } from '../../../sys/git/head.js';
import { changeTime, type Fact, lineOfDirectories } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import type { ChangeCounters } from './change-counters.js';
import { describeFile } from './file-hash.js';
import { ProgramReach } from './program-reach.js';
import type { Answers, ObserverSettings, Place, Question } from './protocol.js';
import { WorkTrees } from './work-trees.js';

/** Throws if the name now leads somewhere else. */
function directoryAt({ path, inode }: Place): BigIntStats {
  const found = statSync(rawPath(path), { bigint: true });
  if (String(found.ino) !== inode) throw new Error('the directory has been replaced');
  return found;
}

/** That there is no repository is known only since the last change to a directory on the way up. */
function repositoryOf(directory: Bytes): Repository | Fact<null> {
  const none = (): Fact<null> => ({
    value: null,
    since: Math.max(...lineOfDirectories(directory).map(changeTime)),
  });
  return findRepository(directory) ?? none();
}

function isAliasOf(directory: BigIntStats, alias: Bytes): boolean {
  const found = alias.startsWith('/') && statSync(rawPath(alias), { bigint: true });
  return found && found.ino === directory.ino && found.dev === directory.dev;
}

function describePlace(place: Place & { alias?: Bytes }): Answers['place'] {
  const directory = directoryAt(place);
  const isAlias = attempt(() => place.alias !== undefined && isAliasOf(directory, place.alias));
  const found = attempt(() => repositoryOf(place.path));
  if (!found || 'value' in found) return { top: found, head: found, isAlias };
  return {
    top: { value: found.workTree, since: found.since },
    head: attempt(() => readHead(found)),
    isAlias,
  };
}

/** Returns a function that answers questions, and resolves to undefined on any error. */
export function answerer({ blankGit }: Pick<ObserverSettings, 'blankGit'>, counters?: ChangeCounters) {
  const workTrees = new WorkTrees(blankGit, counters);
  const programs = new ProgramReach();

  async function answer(question: Question): Promise<Answers[keyof Answers] | undefined> {
    if (question.kind === 'file') return describeFile(question);
    if (question.kind === 'reach') return programs.describe(question, question.cwd);
    if (question.kind === 'place') return describePlace(question);
    directoryAt(question);
    const found = repositoryOf(question.path);
    return 'value' in found ? { dirty: found, tree: found } : workTrees.describe(found);
  }

  return (question: Question) => answer(question).catch(() => undefined);
}
