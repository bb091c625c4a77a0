/** Asks the C compiler what a header says. The program only prints: nothing is loaded into a kernel. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';

export const headerFile = (name: string) => fileURLToPath(new URL(`../../bpf/${name}`, import.meta.url));
export const HEADER_FILE = headerFile('lsm/abi.h');

/** C expressions, each with the value that the TypeScript side holds. */
export type Claims = [string, number][];

export function expectInC(claims: Claims, headers = [HEADER_FILE]): void {
  const folder = mkdtempSync(join(tmpdir(), 'agentguard-abi-'));
  const prints = claims.map(([expression]) => `printf("%llu\\n", (unsigned long long)(${expression}));`);
  const includes = ['stddef.h', 'stdio.h', 'linux/types.h', ...headers].flatMap((file) => ['-include', file]);
  try {
    const input = `int main(void) { ${prints.join('\n')} }`;
    execFileSync('cc', [...includes, '-Wpadded', '-Werror', '-o', join(folder, 'abi'), '-xc', '-'], {
      input,
    });
    const values = execFileSync(join(folder, 'abi'), { encoding: 'utf8' }).split('\n');
    expect(claims).toEqual(claims.map(([expression], index) => [expression, Number(values[index])]));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const snakeCase = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replaceAll('-', '_')
    .toLowerCase();

export function offsets(struct: string, fields: Record<string, number>): Claims {
  return Object.entries(fields).map(([field, value]) => [
    field === 'size' ? `sizeof(struct ${struct})` : `offsetof(struct ${struct}, ${snakeCase(field)})`,
    value,
  ]);
}
