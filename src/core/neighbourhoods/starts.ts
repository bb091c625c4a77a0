/** The steps that `run`, adoption and tagging share as a neighbourhood starts. */
import type { AddressLeases } from '../addresses/address-leases.js';
import type { Faults } from '../faults.js';
import type { Policies } from '../generations/policies.js';
import type { Accounts } from '../survey/accounts.js';
import { type SurveyHelpers, userOwner } from '../survey/helper/client.js';
import type { ProcessStart, StartQuestion } from '../survey/helper/protocol.js';
import type { HomeWatch } from '../survey/home-watch.js';
import { type Neighbourhood, treeOf } from './neighbourhood.js';

interface Parts {
  accounts: Accounts;
  faults: Faults;
  helpers: SurveyHelpers;
  homeWatch: HomeWatch;
  leases: AddressLeases;
  policies: Policies;
}

export class Starts {
  constructor(private readonly parts: Parts) {}

  /** `around` is the lineage that the process starts in. Rejects if the user's files do not answer. */
  async read(process: Omit<StartQuestion, 'isUsersOwn'>, around: number[]): Promise<ProcessStart> {
    const { accounts, helpers, policies } = this.parts;
    const question = { ...process, isUsersOwn: policies.isUsersOwnStart(around) };
    const start = await helpers.ask(userOwner(process.uid), 'processStart', question, { urgent: true });
    accounts.remember(start.account);
    return start;
  }

  bind(neighbourhood: Neighbourhood, { own }: ProcessStart): void {
    const { leases, policies } = this.parts;
    policies.bind(neighbourhood);
    const tree = { id: treeOf(neighbourhood), uid: neighbourhood.uid };
    for (const port of own?.editorPorts ?? []) leases.openEditorLink(tree, port);
  }

  /** For a process that is already running, which cannot be made to wait for the tables. */
  coverLater(start: ProcessStart): void {
    const { faults, helpers, homeWatch } = this.parts;
    homeWatch.cover(start).catch((error: Error) => {
      if (!helpers.isStalled(start.account.home ?? '')) faults.report('homes and links', error);
    });
  }
}
