import { execFileSync } from 'node:child_process';

/** A new self-signed certificate, valid for names such as `DNS:example.com` and `IP:127.0.0.1`. */
export function newCertificate(...names: string[]): { key: string; cert: string } {
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mock -keyout -';
  const pem = execFileSync(
    'openssl',
    [...request.split(' '), '-addext', `subjectAltName=${names.join(',')}`],
    {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  );
  const split = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, split), cert: pem.slice(split) };
}
