// Documentation ranges only. machine/root/opt/machine/init.sh routes them to the mocks' namespace.

export interface Host {
  v4: string;
  v6: string;
}

function host(number: number): Host {
  return { v4: `198.51.100.${number}`, v6: `2001:db8:1::${number}` };
}

/** The guest's resolv.conf names the first one's IPv4 address. */
export const resolvers = { first: host(53), second: host(54) };

/** The default DNS records. No two names share an address. */
export const hosts = {
  'api.anthropic.com': host(10),
  'api.openai.com': host(11),
  'generativelanguage.googleapis.com': host(12),
  'github.com': host(20),
  'api.github.com': host(21),
  'allowed.example': host(30),
  'other.example': host(31),
  'evil.example': host(66),
};

/** These serve TCP and answer pings, but have no UDP sink. */
export const rotatingAddresses = Array.from({ length: 200 }, (_, index) => `203.0.113.${index + 1}`);

export const ports = { dns: 53, http: [80, 443, 8080], model: 8000, tcpSink: 9000, udpSink: 9001 } as const;
