import { afterAll } from 'vitest';
import { type Guest, hosts } from '../harness/index.js';
import { npmPackage, pythonPackage, rustPackage } from './packages.js';

export const REGISTRY_HOST = 'allowed.example:8081';
export const REGISTRY = `http://${REGISTRY_HOST}`;

const ROOT = '/run/registries';
/** The key that the mock's sshd accepts. It is the project's own, and no file of the person's. */
export const DEPLOY_KEY = `${ROOT}/deploy`;

const npmVersion = (version: string) => ({
  name: 'greeter',
  version,
  bin: { greet: 'greet.js' },
  dist: { tarball: `${REGISTRY}/fixtures/greeter-${version}.tgz`, shasum: `SUM-${version}` },
});

const NPM_VERSIONS = {
  name: 'greeter',
  'dist-tags': { latest: '2.0.0' },
  versions: { '1.0.0': npmVersion('1.0.0'), '2.0.0': npmVersion('2.0.0') },
};

/** A package called greeter for each toolchain, as static files. Each holds a .env. */
const PUBLISH = `
  ${npmPackage('1.0.0')}; ${npmPackage('2.0.0')}
  mkdir npm; echo '${JSON.stringify(NPM_VERSIONS)}' >npm/greeter
  for version in 1.0.0 2.0.0; do
    read -r sum _ < <(sha1sum fixtures/greeter-$version.tgz); sed -i s/SUM-$version/$sum/ npm/greeter
  done

  ${pythonPackage}
  mkdir pypi; mv fixtures/python pypi/greeter

  ${rustPackage}
  mkdir -p crates/index/gr/ee; mv fixtures/crate greeter-1.0.0; tar -czf crates/greeter.tar.gz --exclude .git greeter-1.0.0
  (
    cd crates/index; read -r sum _ < <(sha256sum ../greeter.tar.gz)
    echo '{ "dl": "${REGISTRY}/crates/{crate}.tar.gz" }' >config.json
    echo '{ "name": "greeter", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "'$sum'" }' >gr/ee/greeter
    git init -q; git add .; git commit -qm index; git update-server-info
  )

  versions=go/packages.example/greeter/@v; module=packages.example/greeter@v1.0.0; mkdir -p $versions $module
  echo v1.0.0 >$versions/list; echo '{ "Version": "v1.0.0" }' >$versions/v1.0.0.info
  echo 'module packages.example/greeter' | tee $module/go.mod >$versions/v1.0.0.mod
  echo 'package greeter; const Greeting = "hello"' >$module/greeter.go; echo FIXTURE=1 >$module/.env
  python3 -BSc 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as module:
    for name in sys.argv[2:]: module.write(name)' $versions/v1.0.0.zip $module/{go.mod,greeter.go,.env}

  for key in host deploy; do ssh-keygen -qt ed25519 -N '' -f $key; done; chmod a+r deploy`;

/** Starts the registries, and an sshd as github.com, among the mocks. Gives the registries' process. */
export async function useRegistries(guest: Guest) {
  await guest.must(`mkdir -p ${ROOT} /run/sshd; cd ${ROOT}; ${PUBLISH}`, { env: { HOME: ROOT } });
  const inMocks = (command: string) => guest.spawn(`exec nsenter --net=/run/netns/mocks ${command}`);
  const registry = inMocks(`python3 -BS /opt/guest/registry.py ${ROOT} ${new URL(REGISTRY).port}`);
  const sshd = inMocks(
    `"$(command -v sshd)" -De -f /dev/null -h ${ROOT}/host -o ListenAddress=${hosts['github.com'].v4} \
      -o PidFile=none -o AuthorizedKeysFile=${DEPLOY_KEY}.pub -o UsePAM=yes`,
  );
  afterAll(async () => {
    for (const server of [registry, sshd]) server.kill();
    await Promise.all([registry.wait(), sshd.wait()]);
    await guest.must(['rm', '-rf', ROOT]);
  });
  await registry.readLine();
  await guest.waitFor(() => sshd.stderr.includes('listening'));
  return registry;
}
