/** The list of the daemon's services and requests. A new feature adds its lines here. */
import type { Logger } from 'pino';
import { rightsOf } from '../core/access.js';
import { buildCore } from '../core/core.js';
import { policyRequests } from '../core/generations/requests.js';
import { journalRequests, liveRecord } from '../core/journal/requests.js';
import { tagRequests } from '../core/neighbourhoods/requests.js';
import { SettingsFile } from '../core/settings/service.js';
import { Storage } from '../core/storage.js';
import { approvalRequests } from '../features/approvals/requests.js';
import { Approvals } from '../features/approvals/service.js';
import { ownSecretRequests } from '../features/broker/own-secret-requests.js';
import { brokerRequests } from '../features/broker/requests.js';
import { Broker } from '../features/broker/service.js';
import { classifierRequests } from '../features/classifier/requests.js';
import { Classifier } from '../features/classifier/service.js';
import { heldConfig } from '../features/config/held-config.js';
import { configReadingRequests } from '../features/config/requests/reading.js';
import { configTrustRequests } from '../features/config/requests/trusting.js';
import { ConfigStore } from '../features/config/service.js';
import { Dns } from '../features/dns/service.js';
import { haltingRequests } from '../features/halting/requests.js';
import { Halting } from '../features/halting/service.js';
import { heldLayers, layerRequests } from '../features/layers/requests.js';
import { Layers } from '../features/layers/service.js';
import { podRequests } from '../features/pods/requests.js';
import { Pods } from '../features/pods/service.js';
import { recordExportRequests } from '../features/receipts/record/requests.js';
import { keyRequests, receiptRequests } from '../features/receipts/requests.js';
import { Receipts } from '../features/receipts/service.js';
import { Telemetry } from '../features/telemetry/service.js';
import type { Caller } from '../kernel/membership.js';
import { daemonRequests } from './requests.js';

/** An idle daemon would never garbage-collect what compiling a policy left behind. */
const COLLECT_AFTER_MS = 10_000;

export type Requests = Awaited<ReturnType<typeof buildDaemon>>['requests'];

export async function buildDaemon(log: Logger) {
  const core = await buildCore(log);
  const receipts = new Receipts(core);
  const classifier = new Classifier(core);
  const config = new ConfigStore(core);
  const layers = new Layers(core, config);
  const approvals = new Approvals(core, layers, [heldConfig(core, config), heldLayers(layers)]);
  const broker = new Broker(core, approvals);
  const halting = new Halting(core);
  const pods = new Pods(core);
  const collection = setTimeout(() => globalThis.gc?.(), COLLECT_AFTER_MS).unref();

  // They start in this order, and stop in the reverse.
  core.services.add({
    storage: new Storage(core, receipts),
    host: core.hostWatch,
    dns: new Dns(core, broker.leasing.interception, pods),
    telemetry: new Telemetry({ ...core, receipts }),
    // Before any event is read, so that size limits hold from the first write and waiting events are sent.
    'settings file': new SettingsFile(core),
    'survey helpers': core.helpers,
    accounts: core.accounts,
    policies: core.loader,
    // The rest need the policies.
    layers,
    approvals,
    'event pump': core.pump,
    'receipt store': receipts,
    'kernel-made neighbourhoods': core.adoption,
    homes: core.homeWatch,
    'hard link search': core.hardLinks,
    'running programs': core.recognition,
    pods,
    'config store': config,
    broker,
    halting,
    'ended neighbourhoods': core.reaper,
    'learned tags': classifier,
    memory: { policyChanged: () => void collection.refresh() },
  });

  return {
    services: core.services,
    requests: {
      ...daemonRequests(core, { broker, classifier, config, halting, layers, receipts }),
      ...policyRequests(core),
      ...tagRequests(core),
      ...journalRequests(core),
      ...receiptRequests(core, receipts),
      ...recordExportRequests(liveRecord(core), receiptRequests(core, receipts)),
      ...classifierRequests(core, classifier),
      ...keyRequests(core, receipts),
      ...configReadingRequests(core, config),
      ...configTrustRequests(core, config),
      ...layerRequests(core, layers),
      ...approvalRequests(core, approvals),
      ...brokerRequests(core, broker, receipts),
      ...ownSecretRequests(core, broker),
      ...haltingRequests(core, halting),
      ...podRequests(pods),
    },
    identify: (descriptor: number) => core.membership.identify(descriptor),
    prepareFor: ({ uid }: Caller) => core.adoption.settled(uid),
    rightsOf: (caller: Caller) => rightsOf(core, caller),
    failed: (subject: string, error: Error) => core.faults.report(subject, error),
  };
}
