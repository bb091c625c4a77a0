/**
 * A labelled pod's first init container. It ends once the kernel has given it a tag, so no other container of
 * the pod starts on a node that has yet to hear of the label, or that enforces nothing.
 */
import { kernelStatus } from '../../../kernel/caller.js';

const POLL_MS = 200;

let said: string | undefined;

function look(): void {
  const { applied, dryRun, callerTagged } = kernelStatus();
  const hasPolicy = applied || dryRun;
  if (hasPolicy && callerTagged) return;
  const reason = hasPolicy
    ? 'Waiting for this pod\'s tag. If this lasts, see "agentguard status" on this node.'
    : 'Waiting for agentguard to load a policy on this node.';
  if (reason !== said) console.log(reason);
  said = reason;
  setTimeout(look, POLL_MS);
}

look();
