import { expect, test } from 'vitest';
import { diagnosticsOf } from './support.js';

const SOCKETS = 'agents may not connect to control sockets';
const EGRESS = 'agents may not connect outside model apis';
const HOME_ONLY = 'agents may not write outside the workspace';
const TEMP_ONLY = 'agents may not write outside temp files';

test.each<[string, object]>([
  ['control sockets are open', { rules: [EGRESS] }],
  ['control sockets are open', { rules: [EGRESS, 'browsers may not connect to control sockets'] }],
  ['control sockets are open', { rules: [EGRESS, { rule: SOCKETS, mode: 'audit' }] }],
  ['control sockets are open', { rules: [EGRESS, { rule: SOCKETS, except: '/run/docker.sock' }] }],
  ['connection to its address', { rules: ['agents may not connect to evil.example'] }],
  [
    'connection to its address',
    {
      lists: { a: { include: '*.example', except: 'b.example' } },
      rules: ['agents may not connect outside a', SOCKETS],
    },
  ],
  ['must both be met', { rules: [HOME_ONLY, TEMP_ONLY] }],
  ['can use it', { lists: { a: ['/a', 'secrets.json'] }, rules: ['agents may not read a'] }],
  ['no rule uses the list', { lists: { a: ['/a'] }, rules: [] }],
  ['everything is outside', { lists: { a: [] }, rules: ['agents may not listen outside a'] }],
  ['covers all of 10.0.0.0/8', { rules: ['agents may not connect to 10.1.2.3/8'] }],
  ['look-alikes', { rules: ['agents may not connect outside g\u0456thub.com', SOCKETS] }],
  ['invisible character', { rules: ['agents may not read /a\u200bb'] }],
  ['curly quote', { rules: ['agents may not read /srv/ann\u2019s'] }],
  ['long dash', { rules: ['agents may not read /srv/2025\u20132026'] }],
  ['does nothing without', { rules: [], environment: { keep: ['A'] } }],
])('warns that %s: %j', async (message, policy) => {
  expect(await diagnosticsOf(policy)).toMatchObject([
    { severity: 'warning', message: expect.stringContaining(message) },
  ]);
});

test.each<object>([
  { rules: [] },
  { rules: ['agents may not read credential files'], environment: { keep: ['GH_TOKEN'] } },
  { rules: [EGRESS, SOCKETS] },
  { mode: 'audit', rules: [EGRESS, SOCKETS] },
  { rules: [HOME_ONLY, 'browsers may not write outside temp files'] },
  {
    rules: [
      { rule: HOME_ONLY, when: 'uid == 0' },
      { rule: TEMP_ONLY, when: 'uid != 0' },
    ],
  },
  { rules: [{ rule: 'agents may not read ~', except: '~' }] },
  { lists: { a: ['/a', '10.0.0.1'] }, rules: ['agents may not read a', 'agents may not listen on a'] },
  { rules: [], classifier: { mode: 'off' } },
])('has nothing to say about %j', async (policy) => {
  expect(await diagnosticsOf(policy)).toEqual([]);
});
