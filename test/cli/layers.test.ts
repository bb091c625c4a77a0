import { expect, test, vi } from 'vitest';
import { layersInForce } from '../../src/cli/policy/layers.js';
import { policyOf } from '../policy/support.js';

const { KEPT } = vi.hoisted(() => ({ KEPT: 'agents may not write ./migrations' }));
vi.mock('../../src/daemon/client.js', () => ({
  askIfRunning: async () => ({
    layers: [{ layer: { uid: 1000, workspace: '/p' }, text: '', earlier: [`rules: [${KEPT}]`] }],
  }),
}));

test('`explain` is given the rules that are kept of a file that an agent removed', async () => {
  const layers = await layersInForce(await policyOf({ rules: ['agents may not read /a'] }), '/p');
  expect(layers.flatMap(({ policy }) => policy.rules.map(({ id }) => id))).toEqual([KEPT]);
});
