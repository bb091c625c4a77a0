import { test } from 'vitest';
import * as abi from '../../src/kernel/config-abi.js';
import { type Claims, expectInC, headerFile, offsets } from '../compile/in-c.js';

test('the constants and layouts are those of config_abi.h', () => {
  expectInC(
    [
      ...Object.entries(abi).flatMap(
        ([name, value]): Claims => (typeof value === 'number' ? [[name, value]] : []),
      ),
      ...abi.NOTICE_KINDS.map((kind, index): Claims[0] => [`NOTICE_${kind.toUpperCase()}`, index]),
      ...Object.entries(abi.CONFIG_STRUCTS).flatMap(([struct, fields]) => offsets(struct, fields)),
    ],
    [headerFile('lsm/config_abi.h')],
  );
});
