/** The last step of a build or an install: checks the starter policy, and saves the bytecode that this took. */
import { requireCached } from '../../sys/code-cache.js';
import { builtFile, PACKAGE_ROOT } from '../../sys/locations.js';

process.argv.splice(2, Number.POSITIVE_INFINITY, 'check', `${PACKAGE_ROOT}/policies/starter.yaml`);
for (const file of ['cli/run/main.js', 'cli/parser.js']) requireCached(builtFile(file), { saves: true });
