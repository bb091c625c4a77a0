/** The certificate authorities that this machine trusts, a company's own included. */
import { readFileSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';

/** The bundles of Debian, Fedora and RHEL, their older releases, SUSE, and Alpine and Arch. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** Returns the first bundle that holds a certificate, or undefined if the machine has none. */
export function systemAuthorities(root = ''): { file: string; pem: string } | undefined {
  for (const file of BUNDLES) {
    const pem = attempt(() => readFileSync(root + file, 'latin1'));
    if (pem?.includes('-----BEGIN CERTIFICATE-----')) return { file, pem };
  }
  return undefined;
}
