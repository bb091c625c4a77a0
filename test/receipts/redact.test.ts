import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redactArguments, redactText } from '../../src/receipts/redact.js';
import { readEnvironment } from '../../src/receipts/strings.js';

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
  'sort --key=2 max_tokens=5 bypass=1',
  'curl -H "Authorization: Bearer $TOKEN" https://example.com:8443/a@b',
  'GH_TOKEN="$(gh auth token)" make task-sk-0123456789abcdef0123',
  'git checkout 0123456789abcdef0123456789abcdef01234567',
])('%s stays as it is', (script) => expect(redactText(script)).toBe(script));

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

test('hostile text takes time in proportion to its length', () => {
  const began = performance.now();
  for (const piece of ['-', '-a ', 'eyJ-', '://a:', 'mysql ', 'token="', '"', 'a_', '-u a'])
    redactArguments(['x', piece.repeat(131_072 / piece.length)]);
  expect(performance.now() - began).toBeLessThan(5000);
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
  });
});
