import { readFileSync } from 'node:fs';
import { PACKAGE_ROOT } from './locations.js';

/** A digest of this build, which the build script writes. */
export function releaseId(): string {
  return readFileSync(`${PACKAGE_ROOT}/dist/release`, 'utf8').trim();
}

export function version(): string {
  return JSON.parse(readFileSync(`${PACKAGE_ROOT}/package.json`, 'utf8')).version;
}
