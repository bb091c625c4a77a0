/** agentguard-ready.service: compiles the stored policy for the users and homes that are known by now, or fails. */
import { ask } from '../../control/client.js';
import { printable } from '../../policy/diagnostics.js';

async function requirePolicy(): Promise<void> {
  const { loaded } = await ask('reload', {});
  if (!loaded) throw new Error('no policy is stored');
}

requirePolicy().catch(({ message }: Error) => {
  console.error(`The policy may not be in force: ${printable(message)}. See "agentguard status".`);
  process.exitCode = 1;
});
