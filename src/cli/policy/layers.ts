/** Shows the users' and the projects' own rules, for `status`, `run` and `explain`. */
import type { Bytes } from '../../base/bytes.js';
import { askIfRunning } from '../../daemon/client.js';
import type { LayerSummary } from '../../features/layers/requests.js';
import { keptRules, type Layer, withKeptRules } from '../../policy/layers.js';
import type { Policy, Rule } from '../../policy/model.js';

export function modeText({ mode, ask }: Pick<LayerSummary['rules'][number], 'mode' | 'ask'>): string {
  return ask && mode === 'enforce' ? 'ask' : mode;
}

export function layerLines({ layer, file, user, rules, allow }: LayerSummary): string[] {
  return [
    `${layer === 'user' ? "User's" : "Project's"} layer ${file}, for ${user}:`,
    ...rules.flatMap((rule) => [
      `  ${modeText(rule).padEnd(7)}  ${rule.rule}`,
      ...(rule.kept ? ['             kept from before an agent edited the file'] : []),
      ...(rule.idle
        ? ['             only for "run --as", since no rule of the machine\'s names its tag']
        : []),
    ]),
    ...allow.map((item) => `  ${'allow'.padEnd(7)}  ${item}`),
  ];
}

/** What of the file is not in force as it is written. */
export function layerWarnings({ file, problem, untrusted, rules }: LayerSummary): string[] {
  const waits = untrusted.length > 0 || rules.some(({ kept }) => kept);
  const stays = rules.length > 0 ? 'its last good rules stay' : 'it adds no rules';
  return [
    ...(problem ? [`${file} is broken, so ${stays}: ${problem}`] : []),
    ...(waits ? [`what ${file} loosens does nothing until "agentguard config trust"`] : []),
  ];
}

/** The layers as the daemon enforces them, which may differ from their files. None if no daemon runs. */
export async function layersInForce(
  machine: Policy,
  workspace: Bytes | undefined,
): Promise<{ layer: Layer; policy: Policy }[]> {
  const { layers = [] } = (await askIfRunning('layerTexts', { workspace })) ?? {};
  if (layers.length === 0) return [];
  const { parsePolicy } = await import('../../core/generations/parse.js');
  const onlyAudits = machine.rules.every(({ mode }) => mode === 'audit');
  const inForce = (rule: Rule): Rule => (onlyAudits ? { ...rule, mode: 'audit' } : rule);
  return Promise.all(
    layers
      .filter(({ text, earlier }) => text || earlier.length > 0)
      .map(async ({ layer, text, earlier }) => {
        const current = await parsePolicy(text, machine);
        const versions = await Promise.all(earlier.map((each) => parsePolicy(each, machine)));
        const policy = withKeptRules(versions, current, keptRules(versions, current));
        return { layer, policy: { ...policy, rules: policy.rules.map(inForce) } };
      }),
  );
}
