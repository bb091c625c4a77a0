import type { NetworkInterfaceInfo } from 'node:os';
import { expect, it } from 'vitest';
import { parseHostsFile } from '../../../src/core/addresses/hosts-file.js';
import { parseResolvConf, withNamedScope } from '../../../src/features/dns/resolver/resolv-conf.js';

it('reads every name and alias of a hosts file, and skips the rest', () => {
  const text =
    '\ufeff127.0.0.1\tlocalhost  Dev.Example. #old\r\n# 10.0.0.1 no\nbad name\n10.0.0.2\n fe80::1%lo link';
  expect(parseHostsFile(text)).toEqual([
    { name: 'localhost', address: '127.0.0.1' },
    { name: 'dev.example', address: '127.0.0.1' },
    { name: 'link', address: 'fe80::1' },
  ]);
});

it("gives libc's defaults for an empty resolv.conf", () => {
  expect(parseResolvConf('', 'box.corp.example')).toEqual({
    upstreams: ['127.0.0.1'],
    searchDomains: ['corp.example'],
    timeoutSeconds: 5,
    attempts: 2,
    tcpOnly: false,
    edns: false,
  });
});

it('takes three upstreams, the last search line, and options within bounds', () => {
  const text = `; generated
nameserver bad
nameserver 192.0.2.1 # first
nameserver fe80::1%eth0\r
nameserver 2001:db8::1
nameserver 192.0.2.4
domain old.example
search A.example. . b.example
options timeout:1 attempts:0 use-vc edns0
options timeout:99`;
  expect(parseResolvConf(text, 'box')).toEqual({
    upstreams: ['192.0.2.1', 'fe80::1%eth0', '2001:db8::1'],
    searchDomains: ['a.example', 'b.example'],
    timeoutSeconds: 10,
    attempts: 1,
    tcpOnly: true,
    edns: true,
  });
});

it('names a scope that is given as a number', () => {
  const interfaces = () => ({ wlan0: [{ scopeid: 3 } as NetworkInterfaceInfo] });
  expect(withNamedScope('fe80::1%3', interfaces)).toBe('fe80::1%wlan0');
  expect(withNamedScope('fe80::3', interfaces)).toBe('fe80::3');
});
