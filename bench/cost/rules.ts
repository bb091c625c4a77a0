/** The same prohibitions for each guard, as nearly as it can say them. Landlock's are in enter.c. */
import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';

export const WORKSPACE = '/home/dev/project';

const policyFile = (name: string): string =>
  readFileSync(new URL(`../../policies/${name}.yaml`, import.meta.url), 'utf8');

export const STARTER = policyFile('starter');

function denials(list: string, access: string): string[] {
  const { include } = load(policyFile(`lists/${list}`)) as { include: string[] };
  return include
    .filter((entry) => entry.includes('/'))
    .map((entry) => entry.replace(/^~/, '/home/*').replace(/^\./, WORKSPACE).replace(/^\*\*/, '/**'))
    .map((path) => `deny "${path}{,/**}" ${access},`);
}

export function appArmorProfile(): string {
  const rules = [...denials('credential-files', 'rw'), ...denials('startup-files', 'w')];
  return `profile bench flags=(attach_disconnected) {\nfile, network, unix, signal,\n${rules.join('\n')}\n}\n`;
}

export const SANDBOX_RUNTIME_SETTINGS = JSON.stringify({
  network: { allowedDomains: ['github.com'], deniedDomains: [] },
  filesystem: { denyRead: ['~/.ssh'], allowWrite: ['.', '/tmp'], denyWrite: [] },
});

/** Some of each kind, and some that share most of the measured file's path. */
function patterns(count: number): string[] {
  const kinds = [
    (index: number) => `/srv/customers/c${index}/exports`,
    (index: number) => `~/.config/tool${index}/token`,
    (index: number) => `./src/net/private${index}`,
    (index: number) => `/home/*/project/src/net/http/key${index}.pem`,
    (index: number) => `**/secret${index}.json`,
  ];
  return Array.from({ length: count }, (_, index) => kinds[index % kinds.length]?.(index) ?? '');
}

export function policyOf(patternCount: number, nameCount = 0): string {
  const names = Array.from({ length: nameCount }, (_, index) => `host${index}.example.com:443`);
  return JSON.stringify({
    lists: { secrets: ['~/.ssh', ...patterns(patternCount - 1)], allowlist: ['github.com', ...names] },
    rules: ['agents may not read or write secrets', 'agents may not connect outside allowlist'],
  });
}
