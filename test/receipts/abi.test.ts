/** Asks the C compiler what bpf/lsm/receipts_abi.h says. Nothing is loaded into a kernel. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import * as abi from '../../src/kernel/receipt-abi.js';

const HEADER = fileURLToPath(new URL('../../bpf/lsm/receipts_abi.h', import.meta.url));

function compile(claims: string[]): void {
  const includes = ['stddef.h', 'linux/types.h', HEADER].flatMap((file) => ['-include', file]);
  const input = claims.map((claim) => `_Static_assert(${claim}, "${claim}");`).join('\n');
  execFileSync('cc', [...includes, '-Wpadded', '-Werror', '-fsyntax-only', '-xc', '-'], {
    input,
    stdio: 'pipe',
  });
}

test('constants, sizes and offsets', () => {
  const { RECEIPT_STRUCTS, ...constants } = abi;
  const layouts = Object.entries(RECEIPT_STRUCTS).flatMap(([struct, { bytes, ...fields }]) => [
    `sizeof(struct ${struct}) == ${bytes}`,
    ...Object.entries(fields).map(([field, offset]) => `offsetof(struct ${struct}, ${field}) == ${offset}`),
  ]);
  compile([...Object.entries(constants).map(([name, value]) => `${name} == ${value}`), ...layouts]);
  expect(() => compile(['sizeof(struct exec_record) == 1'])).toThrow();
});
