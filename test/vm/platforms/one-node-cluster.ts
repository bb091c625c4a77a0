/** Starts Kubernetes in the guest: etcd, the control plane, containerd and the kubelet, with no kube-proxy. */
import { CNI_PLUGINS, ENGINE_ENV, prepareEngine } from '../containers/engine.js';
import { BASE, IMAGE } from '../containers/support.js';
import type { Guest } from '../harness/index.js';
import { resolvers } from '../mocks/network.js';

const DIR = '/var/lib/cluster';
/** The first address of the services' range, which pods take for the API server. It is on loopback. */
const API = '10.96.0.1';
export const CLUSTER_ENV = { ...ENGINE_ENV, KUBECONFIG: `${DIR}/config`, HOME: '/root' };
export const BOX = 'localhost/box:1';
export const PATIENT = { env: CLUSTER_ENV, timeoutMs: 600_000 };

const FILES = {
  config: {
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'c' },
    clusters: [{ name: 'c', cluster: { server: `https://${API}`, 'certificate-authority': `${DIR}/cert` } }],
    users: [{ name: 'c', user: { token: 'dummy' } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
  },
  kubelet: {
    ...{ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' },
    ...{
      clusterDNS: [resolvers.second.v4],
      clusterDomain: 'cluster.local',
      volumePluginDir: `${DIR}/volumes`,
    },
    ...{ authentication: { anonymous: { enabled: true }, webhook: { enabled: false } } },
    ...{
      authorization: { mode: 'AlwaysAllow' },
      makeIPTablesUtilChains: false,
      runtimeRequestTimeout: '10m',
    },
    evictionHard: { 'memory.available': '1Mi' },
  },
  'cni/bridge.conflist': {
    ...{ cniVersion: '0.4.0', name: 'pods' },
    plugins: [
      {
        ...{ type: 'bridge', bridge: 'pods', isDefaultGateway: true, ipMasq: true },
        ipam: { type: 'host-local', subnet: '10.244.0.0/24' },
      },
    ],
  },
};

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${BOX}"
  disable_apparmor = true
  cni = { bin_dir = "${CNI_PLUGINS}", conf_dir = "${DIR}/cni" }
`;

const CLIENT = '--kubeconfig config --leader-elect=false --secure-port 0';
const SERVERS = {
  etcd: '--data-dir /run/etcd',
  containerd: '--config containerd',
  'kube-apiserver': `--etcd-servers http://127.0.0.1:2379 --secure-port 443 --tls-cert-file cert --tls-private-key-file key
    --token-auth-file tokens --authorization-mode RBAC --allow-privileged --service-cluster-ip-range 10.96.0.0/24
    --service-account-issuer https://${API} --service-account-key-file key --service-account-signing-key-file key
    --kubelet-preferred-address-types InternalIP --enable-priority-and-fairness=false --request-timeout 5m
    --feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true`,
  'kube-controller-manager': `${CLIENT} --root-ca-file cert --controllers daemonset,serviceaccount,root-ca-cert-publisher`,
  'kube-scheduler': CLIENT,
  kubelet: '--kubeconfig config --config kubelet',
};

/** The image that prepareImage() laid out, which also stands for the pause image. */
const IMPORT_BOX = `cd ${BASE}; cp /usr/bin/busybox ${IMAGE}; tar -C ${IMAGE} -cf layer.tar .
  echo '{"os": "linux", "architecture": "amd64", "config": {"Cmd": ["/busybox", "sleep", "1000000"], "Env": ["PATH=/usr/bin"]},
    "rootfs": {"type": "layers", "diff_ids": ["sha256:'$(sha256sum layer.tar | cut -c-64)'"]}}' >config.json
  echo '[{"Config": "config.json", "RepoTags": ["${BOX}"], "Layers": ["layer.tar"]}]' >manifest.json
  tar -c manifest.json config.json layer.tar | ctr -n k8s.io images import -`;

export async function startCluster(guest: Guest): Promise<void> {
  const start = (...names: (keyof typeof SERVERS)[]): void => {
    for (const name of names)
      guest.spawn(
        `${name} ${SERVERS[name].replaceAll('\n', '')} >/var/log/${name}.log 2>&1
        tail /var/log/${name}.log >>${DIR}/ended`,
        {
          cwd: DIR,
          env: CLUSTER_ENV,
        },
      );
  };
  /** Fails at once, with the logs, if a server has ended. */
  const until = (script: string) =>
    guest.waitFor(async () => {
      await guest.must(`! cat ${DIR}/ended`);
      return (await guest.exec(`sleep 3; ${script}`, PATIENT)).status === 0;
    }, PATIENT);
  await prepareEngine(guest);
  for (const [name, value] of Object.entries(FILES))
    await guest.writeFile(`${DIR}/${name}`, JSON.stringify(value), { mode: 0o600 });
  await guest.writeFile(`${DIR}/containerd`, CONTAINERD);
  await guest.must(`cd ${DIR}; ip address add ${API} dev lo; echo dummy,admin,0,system:masters >tokens
    echo 1 >/sys/devices/system/cpu/cpu1/online
    openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=cluster \\
      -addext subjectAltName=IP:${API}`);
  start('etcd', 'containerd', 'kube-apiserver');
  await until('test -S /run/containerd/containerd.sock');
  await guest.must(IMPORT_BOX, PATIENT);
  await until(`curl -sf --cacert ${DIR}/cert https://${API}/readyz`);
  start('kube-controller-manager', 'kube-scheduler', 'kubelet');
  await until('kubectl wait --for condition=Ready node --all && kubectl get serviceaccount default');
  // The controller that would take this off is not run.
  await guest.exec('kubectl taint node --all node.kubernetes.io/not-ready-', PATIENT);
}
