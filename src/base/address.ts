import ipaddr from 'ipaddr.js';

const MAPPED_PREFIX = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff];

/** Returns 4 or 16 bytes; a v4-mapped address stays 16. Refuses octal, hexadecimal and short IPv4 forms. */
export function parseAddressAsWritten(text: string): number[] | undefined {
  const lastPart = text.slice(text.lastIndexOf(':') + 1);
  if (text.includes('.') && !ipaddr.IPv4.isValidFourPartDecimal(lastPart)) return undefined;
  if (text.includes('.') && text === lastPart) return text.split('.').map(Number);
  if (/%|:::|[^:.]{5}/.test(text)) return undefined;
  // ipaddr.js would read `::1.2.3.4` as v4-mapped, which to the kernel it is not.
  const spelled = text.includes('.') && text === `::${lastPart}` ? `0:0:0:0:0:0:${lastPart}` : text;
  return ipaddr.IPv6.isValid(spelled) ? ipaddr.IPv6.parse(spelled).toByteArray() : undefined;
}

/** Returns a v4-mapped address as IPv4, and any other address unchanged. */
export function unmapAddress(address: number[]): number[] {
  const mapped = address.length === 16 && MAPPED_PREFIX.every((byte, index) => address[index] === byte);
  return mapped ? address.slice(MAPPED_PREFIX.length) : address;
}

export function parseAddress(text: string): number[] | undefined {
  const address = parseAddressAsWritten(text);
  return address && unmapAddress(address);
}

/** An IPv6 address gets no brackets. */
export function formatAddress(address: number[]): string {
  return ipaddr.fromByteArray(unmapAddress(address)).toString();
}

export function maskAddress(address: number[], prefixLength: number): number[] {
  return address.map((byte, index) => {
    const keptBits = Math.min(8, Math.max(0, prefixLength - index * 8));
    return byte & (0xff00 >> keptBits);
  });
}

export function inNetwork(address: number[], network: number[], prefixLength: number): boolean {
  return (
    address.length === network.length &&
    maskAddress(address, prefixLength).every((byte, index) => byte === network[index])
  );
}

export function isLoopback(address: number[]): boolean {
  return ipaddr.fromByteArray(unmapAddress(address)).range() === 'loopback';
}

export function isLinkLocal(address: number[]): boolean {
  return ipaddr.fromByteArray(unmapAddress(address)).range() === 'linkLocal';
}
