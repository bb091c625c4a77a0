/** The request by which the chart's pod tells the daemon what runs on this node. */
import { isIP } from 'node:net';
import * as v from 'valibot';
import { MAX_PODS } from '../../abi/generated.js';
import { request, text } from '../../control/request.js';

const POD = v.object({ uid: text, namespace: text, name: text, label: v.optional(text) });
const CLUSTER = v.object({
  pods: v.pipe(v.array(POD), v.maxLength(MAX_PODS)),
  /** The servers that pods ask, and their search domains. The first of those, a pod's namespace's, is left out. */
  dns: v.optional(
    v.object({
      servers: v.array(
        v.pipe(
          text,
          v.check((address) => isIP(address) > 0),
        ),
      ),
      searchDomains: v.array(text),
    }),
  ),
});

export type Pod = v.InferOutput<typeof POD>;
export type Cluster = v.InferOutput<typeof CLUSTER>;

export function podRequests(pods: { replace(cluster: Cluster): Promise<void> }) {
  return { setPods: request('administrator', CLUSTER, ({ body }) => pods.replace(body).then(() => ({}))) };
}
