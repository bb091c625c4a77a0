import { statSync } from 'node:fs';
import { rawPath } from '../../host/real-path.js';
import { describeFile } from './file-hash.js';
import { changeTime, lineOfDirectories } from './files.js';
import { findRepository, readHead } from './git-head.js';
import type { Answers, ObserverSettings, Place, Question } from './protocol.js';
import { WorkTrees } from './work-trees.js';

/** Throws if the name now leads somewhere else. */
function directoryAt({ path, inode }: Place) {
  const found = statSync(rawPath(path), { bigint: true });
  if (String(found.ino) !== inode) throw new Error('the directory has been replaced');
  return found;
}

/** Whatever goes wrong, the answer is that it is not known. */
export function answerer({ blankGit }: Pick<ObserverSettings, 'blankGit'>) {
  const workTrees = new WorkTrees(blankGit);

  async function answer(question: Question): Promise<Answers[keyof Answers] | undefined> {
    if (question.kind === 'file') return describeFile(question);
    const directory = directoryAt(question);
    if (question.kind === 'alias') {
      const alias = question.alias.startsWith('/') && statSync(rawPath(question.alias), { bigint: true });
      return alias && alias.ino === directory.ino && alias.dev === directory.dev;
    }
    const repository = findRepository(question.path);
    // There may have been one, if a directory on the way up has changed since.
    if (!repository)
      return { value: null, since: Math.max(...lineOfDirectories(question.path).map(changeTime)) };
    return question.kind === 'head' ? readHead(repository) : workTrees.isDirty(repository);
  }

  return (question: Question) => answer(question).catch(() => undefined);
}
