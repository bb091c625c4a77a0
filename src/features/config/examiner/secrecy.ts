/** Judges a file with a secret's name by what it holds. Nothing of its contents leaves the examiner. */
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../../base/attempt.js';
import type { Bytes } from '../../../base/bytes.js';
import { findRepository, type Repository } from '../../../sys/git/head.js';
import { BLANK_GIT_DIRECTORIES } from '../../../sys/locations.js';
import { lineOfDirectories, readPlainFile } from '../../../sys/plain-files.js';
import { rawPath } from '../../../sys/real-path.js';
import { textHoldsSecret } from '../../../sys/secret-detection.js';
import { LIMITS } from '../limits.js';
import type { Secrecy } from './protocol.js';

const GIT_TIMEOUT_MS = 5000;

/**
 * Whether git's objects hold these contents. The blob is read and compared, since an agent can forge the
 * index and objects. A blank git directory keeps git from running what the repository's config names.
 */
function holdsBlob({ common }: Repository, contents: Bytes): boolean {
  const config = attempt(() => readPlainFile(join(common, 'config'), LIMITS.fileBytes))?.value ?? '';
  const format = /objectformat[ \t]*=[ \t]*sha256/i.test(config) ? 'sha256' : 'sha1';
  const id = createHash(format).update(`blob ${contents.length}\0${contents}`, 'latin1').digest('hex');
  const { stdout } = spawnSync('git', ['cat-file', 'blob', id], {
    cwd: '/',
    env: {
      PATH: '/usr/bin:/bin',
      GIT_DIR: join(BLANK_GIT_DIRECTORIES, format),
      GIT_OBJECT_DIRECTORY: rawPath(join(common, 'objects')).toString(),
      GIT_CONFIG_NOSYSTEM: '1',
    },
    encoding: 'latin1',
    timeout: GIT_TIMEOUT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: contents.length + 1,
  });
  return stdout === contents;
}

function isCopy(path: Bytes, contents: Bytes, top: Bytes): boolean {
  return lineOfDirectories(dirname(path), top)
    .slice(1)
    .some(
      (above) =>
        attempt(() => readPlainFile(join(above, basename(path)), LIMITS.fileBytes))?.value === contents,
    );
}

export function secrecyOf(path: Bytes, bytes: Buffer, secretIfToken = false): Secrecy {
  const contents = bytes.toString('latin1');
  // Without its zero bytes, UTF-16 reads as ASCII.
  const hasNoToken = secretIfToken && !textHoldsSecret(bytes.toString().replaceAll('\0', ''));
  if (contents === '' || hasNoToken) return { isPublic: true, isDisposable: false };
  const repository = attempt(() => findRepository(dirname(path)));
  if (!repository) return { isPublic: false, isDisposable: false };
  // A checkout may have changed the line ends.
  const spellings = new Set([contents, contents.replaceAll('\r\n', '\n')]);
  return {
    isPublic: [...spellings].some((spelling) => holdsBlob(repository, spelling)),
    isDisposable: repository.own !== repository.common || isCopy(path, contents, repository.workTree),
  };
}
