/** agentguard-ready.service: recompiles the stored policy once users and homes are known, or fails. */
import { ask } from '../../daemon/client.js';
import { printable } from '../../policy/diagnostics.js';

async function requirePolicy(): Promise<void> {
  const { loaded } = await ask('reload', {});
  if (!loaded) throw new Error('no policy is stored');
}

requirePolicy().catch(({ message }: Error) => {
  console.error(`The policy may not be in force: ${printable(message)}. See "agentguard status".`);
  process.exitCode = 1;
});
