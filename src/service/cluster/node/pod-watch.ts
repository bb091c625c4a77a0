/** Follows this node's pods through the Kubernetes API, with the pod's own service account. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { json, text } from 'node:stream/consumers';
import type { Pod } from '../../../features/pods/requests.js';

const TAG_LABEL = 'agentguard/tag';

/** The server ends a watch after this long. A connection that is silent for twice that is dead. */
const WATCH_SECONDS = 120;
const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

interface Described {
  metadata: Pick<Pod, 'uid' | 'namespace' | 'name'> & {
    labels?: Record<string, string>;
    resourceVersion: string;
  };
}

type Ask = (query: Record<string, string>, as: string) => Promise<IncomingMessage>;

/** Asks for metadata alone, since a pod's spec can hold secrets. The token is read anew, since it rotates. */
const askApi: Ask = async (query, as) => {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, NODE_NAME } = process.env;
  const request = get({
    ...{ host, port, ca: readFileSync(`${ACCOUNT}/ca.crt`), timeout: 2000 * WATCH_SECONDS },
    path: `/api/v1/pods?${new URLSearchParams({ fieldSelector: `spec.nodeName=${NODE_NAME}`, ...query })}`,
    headers: {
      accept: `application/json;as=${as};g=meta.k8s.io;v=v1`,
      authorization: `Bearer ${readFileSync(`${ACCOUNT}/token`, 'utf8').trim()}`,
    },
  });
  request.on('timeout', () => request.destroy(new Error('the API server does not answer')));
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  request.on('error', (error) => response.destroy(error));
  if (response.statusCode === 200) return response;
  throw new Error(`the API server answered ${response.statusCode}: ${await text(response)}`);
};

function podOf({ metadata: { uid, namespace, name, labels } }: Described): Pod {
  return { uid, namespace, name, label: labels?.[TAG_LABEL] };
}

/** Yields every pod, at first and after each change, until the server ends the watch. */
export async function* watchPods(ask = askApi): AsyncGenerator<Pod[]> {
  const list = (await json(await ask({}, 'PartialObjectMetadataList'))) as Described & {
    items: Described[] | null;
  };
  const pods = new Map((list.items ?? []).map((each) => [each.metadata.uid, podOf(each)]));
  yield [...pods.values()];

  const { resourceVersion } = list.metadata;
  const watch = { watch: 'true', resourceVersion, timeoutSeconds: String(WATCH_SECONDS) };
  const response = await ask(watch, 'PartialObjectMetadata');
  try {
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line) as { type: string; object: Described };
      // The version has expired, so the pods must be listed again.
      if (type === 'ERROR') return;
      const pod = podOf(object);
      if (type === 'DELETED') pods.delete(pod.uid);
      else if (JSON.stringify(pods.get(pod.uid)) === JSON.stringify(pod)) continue;
      else pods.set(pod.uid, pod);
      yield [...pods.values()];
    }
  } finally {
    response.destroy();
  }
}
