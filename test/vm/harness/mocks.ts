import {
  type Certificate,
  type Controls,
  controlSocket,
  type DnsEntry,
  type ModelScript,
} from '../mocks/protocol.js';
import type { Channel } from './channel.js';

/** Scripts the mock servers in the guest, and reads what they received. */
export class Mocks {
  constructor(private readonly channel: Channel) {}

  /** Restores the default records and behaviour, and clears the logs. */
  reset() {
    return this.#call('reset');
  }

  clearLogs() {
    return this.#call('clearLogs');
  }

  /** Adds or replaces names. `*.example.com` covers every name beneath it; `null` removes one. */
  setDns(names: Record<string, DnsEntry | null>) {
    return this.#call('setDns', names);
  }

  /** Makes every resolver slow or silent. `{}` restores them. */
  setDnsFaults(faults: Parameters<Controls['setDnsFaults']>[0]) {
    return this.#call('setDnsFaults', faults);
  }

  scriptModel(script: ModelScript) {
    return this.#call('scriptModel', script);
  }

  /** Makes port 443 speak TLS with this certificate. `null` restores plain HTTP. */
  useCertificate(certificate: Certificate | null) {
    return this.#call('useCertificate', certificate);
  }

  /** Passes the connections to port 443 on to another port among the mocks. */
  forwardHttps(port: number) {
    return this.#call('forwardHttps', port);
  }

  dnsQueries() {
    return this.#call('dnsQueries');
  }

  /** Everything that reached the web server or a sink. */
  received() {
    return this.#call('received');
  }

  modelRequests() {
    return this.#call('modelRequests');
  }

  async #call<Name extends keyof Controls>(
    name: Name,
    ...args: Parameters<Controls[Name]>
  ): Promise<ReturnType<Controls[Name]>> {
    const data = Buffer.from(JSON.stringify({ name, args })).toString('base64');
    const reply = await this.channel.ask({ op: 'call', path: controlSocket, data });
    return JSON.parse(reply.toString()).result;
  }
}
