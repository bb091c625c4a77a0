/** Stands in at boot when neither the stored policy nor its last good tables can be loaded. */

export const CLOSED_REASON =
  'The stored policy could not be loaded, so no agent may start. An administrator must run "agentguard apply".';

const ACTS = ['read or write or run /', 'connect to /', 'connect to 0.0.0.0/0', 'connect to [::]/0'];

export const CLOSED_POLICY = JSON.stringify({
  classifier: { mode: 'off' },
  rules: ACTS.map((act) => ({ rule: `agents may not ${act}`, because: CLOSED_REASON })),
});
