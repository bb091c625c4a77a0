/** Checks and compiles a layer. Any user can write one, so this runs in a helper, under a deadline. */
import { createHash } from 'node:crypto';
import { serialize } from 'node:v8';
import { CompileError } from '../../../compile/error.js';
import { keptRules, withKeptRules } from '../../../policy/layers.js';
import type { Policy } from '../../../policy/model.js';
import { loadPolicy } from '../../../policy/read/load.js';
import { runTests } from '../../../policy/run-tests.js';
import { releaseId } from '../../../sys/release.js';
import { imageOfRules } from '../../generations/compiler/images.js';
import { parsePolicy } from '../../generations/parse.js';
import { findLinks, mergeLinks, ownFiles } from '../host.js';
import type { LayerAnswer, LayerQuestion } from './protocol.js';

/** A text that was accepted once goes on loading, even if a later release would refuse it. */
export async function compileLayer(question: LayerQuestion): Promise<LayerAnswer> {
  const { text, isNew, home, known } = question;
  const layerOf: Pick<Policy, 'tags'> = { tags: new Map(question.tags) };
  const { policy: current, diagnostics } = await loadPolicy(text, { layerOf, keepIdleRules: !isNew });
  const fault = [...diagnostics, ...(current && isNew ? runTests(current) : [])].find(
    ({ severity }) => severity === 'error',
  );
  if (fault || !current) return { problem: `line ${fault?.line}: ${fault?.message}` };

  const earlier = await Promise.all(question.earlier.map((each) => parsePolicy(each, layerOf)));
  const allKept = keptRules(earlier, current);
  const needed = [...earlier.keys()].filter((version) => allKept[version]?.length);
  const chosen = <Item>(items: Item[]): Item[] => needed.map((version) => items[version] as Item);
  const policy = withKeptRules(chosen(earlier), current, chosen(allKept));

  const homes = home === undefined ? [] : [home];
  const areas = [undefined, ...homes.map((real) => ({ written: real, real }))];
  const links = mergeLinks(
    areas.flatMap((area) => findLinks(policy, { home: area, homes, moves: [] }).links),
  );
  const host = { homes, links, ownFiles: ownFiles() };
  const versions = { earlier: chosen(question.earlier), kept: chosen(allKept) };
  const digest = createHash('sha256')
    .update(JSON.stringify([releaseId(), text, versions, host]))
    .digest('hex');
  try {
    const image = digest === known ? undefined : serialize(imageOfRules(policy, host)).toString('base64');
    return { ...versions, digest, host, image };
  } catch (error) {
    if (error instanceof CompileError) return { problem: error.message };
    throw error;
  }
}
