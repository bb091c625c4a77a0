/** A private key that the gateway's key agent signs with. */
import { quote } from '../diagnostics.js';
import type { SshGrant, SshTarget } from '../model.js';
import { Mistake, type Reporter } from '../read/reporter.js';
import { field, pairsOf, type YamlNode } from '../read/yaml.js';
import { parseFullPath, readEach, readText } from './grant-reader.js';

const SYSTEM_KNOWN_HOSTS = '/etc/ssh/ssh_known_hosts';
const SSH_PORT = 22;
const KEYS = ['for', 'users', 'groups', 'ssh', 'known_hosts', 'ttl', 'rate'];

function parseTarget(text: string): SshTarget {
  const [, user, name, address, port = SSH_PORT] =
    /^(?:ssh:\/\/)?(?:(\w[\w.-]*)@)?(?:(\w[\w.-]*)|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i.exec(text.trim()) ??
    [];
  const host = (name ?? address)?.toLowerCase();
  if (host !== undefined && Number(port) >= 1 && Number(port) <= 0xffff)
    return { user, host, port: Number(port) };
  throw new Mistake(`${quote(text)} is not one host`, 'write it as in git@github.com or build.example:2222');
}

export function describeTarget({ user, host, port }: SshTarget): string {
  const place = port === SSH_PORT ? host : `${host.includes(':') ? `[${host}]` : host}:${port}`;
  return user === undefined ? place : `${user}@${place}`;
}

/** The host's name in a known_hosts file. */
export function knownHostName({ host, port }: SshTarget): string {
  return port === SSH_PORT ? host : `[${host}]:${port}`;
}

export function readSshGrant(
  node: YamlNode,
  reporter: Reporter,
): Pick<SshGrant, 'kind' | 'targets' | 'knownHosts' | 'variables'> {
  for (const { key } of pairsOf(node).filter((each) => !KEYS.includes(each.key.text)))
    reporter.error(key, `${quote(key.text)} does not go with "ssh"`, `the keys here are ${KEYS.join(', ')}`);
  const knownHosts = readText(field(node, 'known_hosts'), reporter, (text) =>
    parseFullPath(text, 'host keys'),
  );
  return {
    kind: 'ssh',
    targets: readEach(field(node, 'ssh'), reporter, parseTarget),
    knownHosts: knownHosts ?? SYSTEM_KNOWN_HOSTS,
    variables: [['SSH_AUTH_SOCK', '{agent}']],
  };
}
