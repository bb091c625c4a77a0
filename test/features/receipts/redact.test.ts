import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redactArguments, redactText } from '../../../src/base/redact.js';
import { type Neighbourhood, withoutSecrets } from '../../../src/core/neighbourhoods/neighbourhood.js';
import { readEnvironment } from '../../../src/features/receipts/strings.js';

const SECRET = 'Dummy0Dummy0Dummy0Dummy0Dummy0Dummy0';
const inQuotes = (text: string) => `eval '${text.replaceAll("'", `'"'"'`)}' < /dev/null`;

const SCRIPTS = [
  `GITHUB_TOKEN=${SECRET} gh pr list`,
  `export DB_PASSWORD='x ${SECRET};y'; make`,
  `curl -H "Authorization: Bearer ${SECRET}" example.com`,
  `curl -H 'x-api-key: ${SECRET}' example.com`,
  `curl -d '{"password": "${SECRET}"}' example.com`,
  `curl -u dev:${SECRET} example.com`,
  `curl "example.com/?access_token=${SECRET}&page=2"`,
  `git clone https://dev:${SECRET}@example.com/r`,
  `tool --client-secret ${SECRET} go`,
  `bwrap --setenv NPM_TOKEN ${SECRET} sh`,
  `mysql -u dev -p${SECRET} db`,
  `timeout 5 mysql -p${SECRET}`,
  `sudo -u x env A=1 /usr/bin/mysqldump -e 'select 1; select 2' -p'a;${SECRET}' db`,
  `mysql -h db \\\n  -p"it's ${SECRET}"`,
  `sshpass -p${SECRET} ssh host`,
  `ssh host "sh -c 'redis-cli -a ${SECRET} ping'"`,
  `curl -uuser:${SECRET} example.com`,
  `curl -sSu 7:${SECRET} example.com`,
  `curl -u ${SECRET}: example.com`,
  `curl -H 'Cookie: a=1; b=${SECRET}' -H "X-Subscription-Key: ${SECRET}" example.com`,
  `psql postgres://me@corp.example:${SECRET}@h/db`,
  `git clone https://${SECRET}@host/r https://${SECRET}:x-oauth-basic@host/r`,
  `docker login -u dev -p ${SECRET} host`,
  `wget 'https://host/f?sv=1&sig=${SECRET}' https://host/f?X-Amz-Signature=${SECRET}`,
  `openssl rsa -passin pass:${SECRET}`,
  `aws configure set aws_secret_access_key ${SECRET}`,
  `echo ghp_${SECRET} sk-ant-${SECRET} eyJ${SECRET}.eyJ${SECRET}.${SECRET}`,
  `echo "-----BEGIN OPENSSH PRIVATE KEY-----\n${SECRET}\n${SECRET}\n-----END"`,
];

test.for(SCRIPTS)('%s loses its secret, alike inside a wrapper', (script) => {
  const redacted = redactText(script);
  expect(redacted).not.toContain('Dummy');
  expect(redactText(redacted)).toBe(redacted);
  expect(redactArguments(['bash', '-c', inQuotes(script)])[2]).toBe(inQuotes(redacted));
});

test.for([
  ['timeout 5 mysql -pX db', 'timeout 5 mysql -p[redacted] db'],
  ['sudo -u db nice mysql -p db', 'sudo -u db nice mysql -p db'],
  ['env sshpass -pX ssh -p 22 host', 'env sshpass -p[redacted] ssh -p 22 host'],
  ['curl -uuser:X https://X@host/?sig=X', 'curl -uuser:[redacted] https://[redacted]@host/?sig=[redacted]'],
  ['psql postgres://me@corp.example:X@h/db', 'psql postgres://me@corp.example:[redacted]@h/db'],
  ['sudo docker login -p X host', 'sudo docker login -p [redacted] host'],
])('%s is stored as %s, as arguments and as text', ([line = '', stored]) => {
  expect([redactArguments(line.split(' ')).join(' '), redactText(line)]).toEqual([stored, stored]);
});

test("the values of a process's secret variables go wherever they stand", () => {
  const { secrets } = readEnvironment(
    'TOKEN_FOR_CI=first value\0DATABASE_URL=pg://u:second-value@h\0A_KEY=first value, longer\0MODE=production\0',
  );
  expect(redactArguments(['x', 'first value, longer', '-zsecond-value', 'production'], secrets)).toEqual([
    'x',
    '[redacted]',
    '-z[redacted]',
    'production',
  ]);
});

test('an argument that is a secret goes whole, whatever is in it', () => {
  const odd = `a'b "c$ & ${SECRET}`;
  expect(
    redactArguments(['env', `API_KEY=${odd}`, 'x', '--token', odd, `--password=${odd}`, '-u', `dev:${odd}`]),
  ).toEqual([
    'env',
    'API_KEY=[redacted]',
    'x',
    '--token',
    '[redacted]',
    '--password=[redacted]',
    '-u',
    'dev:[redacted]',
  ]);
  expect(redactArguments(['bwrap', '--setenv', 'NPM_TOKEN', odd])[3]).toBe('[redacted]');
  expect(redactArguments(['sh', '-c', 'TOKEN=abc npm test'])[2]).toBe('TOKEN=[redacted] npm test');
});

test.for([
  'npm test -- --grep token',
  'git commit -m "auth: fix the pass over secrets"',
  'docker run -u 1000:1000 -p 80:80 --password-stdin image',
  'docker login host && docker run -p 80:80 image; mysql -p"$PW" db; mkdir -pv a',
  'git clone ssh://git@host/r; curl -H "Accept: text/plain" https://host?to=a@b',
  'sort --key=2 max_tokens=5 bypass=1',
  'curl -H "Authorization: Bearer $TOKEN" https://example.com:8443/a@b',
  'GH_TOKEN="$(gh auth token)" make task-sk-0123456789abcdef0123',
  'git checkout 0123456789abcdef0123456789abcdef01234567',
])('%s stays as it is', (script) => expect(redactText(script)).toBe(script));

test('a neighbourhood is handed to the next daemon without a command line that holds a secret', () => {
  const stored = (...argv: string[]) => withoutSecrets({ argv } as Neighbourhood);
  expect(stored('agent', '--api-key', SECRET)).toEqual({ argv: [], unknown: ['argv'] });
  expect(stored('agent', '--print')).toEqual({ argv: ['agent', '--print'] });
});

test('redacting twice changes nothing more', () => {
  const pieces = fc.constantFrom(
    'TOKEN=',
    '--password ',
    'Bearer ',
    'secret: ',
    '://u:',
    '@',
    ...`'"\\ ;$ab\n`,
  );
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 12 }), (parts) => {
      const once = redactText(parts.join(''));
      expect(redactText(once)).toBe(once);
    }),
    { numRuns: 2000, seed: 1 },
  );
});

test('a token is still found after a megabyte of hostile text', () => {
  for (const piece of ['-', '-a ', 'eyJ-', '://a:', 'mysql ', 'token="', '"', 'a_', '-u a']) {
    const [, redacted] = redactArguments([
      'x',
      `${piece.repeat(2 ** 20 / piece.length)} ghp_${'a1'.repeat(18)}`,
    ]);
    expect(redacted.includes('a1a1'), piece).toBe(false);
  }
});

test('of the environment only names, PATH and PWD are kept', () => {
  expect(
    readEnvironment(`B=1\0PATH=/bin\0PATH=/evil\0${SECRET}\0A_TOKEN=${SECRET}\0SSH_KEY=/home/dev/key\0`),
  ).toEqual({
    names: ['A_TOKEN', 'B', 'PATH', 'SSH_KEY'],
    hasAllNames: true,
    path: '/bin',
    pwd: undefined,
    secrets: [SECRET],
    steering: new Map(),
  });
});
