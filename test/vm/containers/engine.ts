/** Debian's Docker, containerd and runc, which are unpacked under /opt and so need to be told where things are. */
import type { Guest } from '../harness/index.js';
import { LIBRARIES } from './support.js';

const HOME = '/opt/docker';
export const CNI_PLUGINS = `${HOME}/usr/lib/cni`;
export const ENGINE_ENV = {
  PATH: `/usr/local/sbin:/usr/local/bin:${HOME}/usr/sbin:${HOME}/usr/bin:/opt/kubernetes/bin:/usr/sbin:/usr/bin`,
  LD_LIBRARY_PATH: `${LIBRARIES}:${HOME}/usr/lib/x86_64-linux-gnu:${HOME}/lib/x86_64-linux-gnu`,
  XTABLES_LIBDIR: `${HOME}/usr/lib/x86_64-linux-gnu/xtables`,
};

/** A bridge's containers reach the mocks through NAT, as they would reach the internet. */
export async function prepareEngine(guest: Guest): Promise<void> {
  await guest.must(`for name in iptables{,-save,-restore} ip6tables; do
      ln -sf ${HOME}/usr/sbin/xtables-legacy-multi /usr/local/sbin/$name
    done
    modprobe -a bridge br_netfilter iptable_nat iptable_filter; echo 1 >/proc/sys/net/ipv4/ip_forward`);
}
