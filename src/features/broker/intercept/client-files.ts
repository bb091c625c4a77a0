/** Writes the files that a lease's variables name. None holds a secret, and each stays until the next boot. */
import { chmodSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { rootCertificates } from 'node:tls';
import { attempt } from '../../../base/attempt.js';
import { intercepts } from '../../../policy/grants/origins.js';
import type { SecretGrant } from '../../../policy/model.js';
import { systemAuthorities } from '../../../sys/http/authorities.js';
import { CLIENT_FILES, INTERCEPT_AUTHORITIES, INTERCEPT_BUNDLE } from '../../../sys/locations.js';
import { prepareFile } from '../../../sys/stored.js';
import { filesOf } from '../variables.js';
import type { Authority } from './certificates.js';

/** The modes are set apart, since the daemon's umask is its starter's. */
function publish(path: string, contents: string): void {
  if (attempt(() => readFileSync(path, 'utf8')) === contents) return;
  mkdirSync(dirname(path), { recursive: true });
  for (let at = dirname(path); at.startsWith(CLIENT_FILES); at = dirname(at)) chmodSync(at, 0o755);
  const putInPlace = prepareFile(path, contents, 0o644);
  chmodSync(`${path}.new`, 0o644);
  putInPlace();
}

export function writeClientFiles(grants: SecretGrant[], authorities: Authority[]): void {
  if (authorities.length === 0) return;
  const own = authorities.map(({ cert }) => cert).join('');
  publish(INTERCEPT_AUTHORITIES, own);
  publish(INTERCEPT_BUNDLE, `${own}${systemAuthorities()?.pem ?? rootCertificates.join('\n')}\n`);
  for (const [path, contents] of grants.filter(intercepts).flatMap(filesOf)) publish(path, contents);
}
