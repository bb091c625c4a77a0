import { Command, Option } from 'commander';
import { buildDeb, type DebOptions } from './deb.js';

const options = new Command('npm run deb --')
  .description('Builds the Debian package, and prints its path.')
  .option('--output <dir>', 'where to put it', '.')
  .option('--revision <revision>', "what follows package.json's version; raise it to make an upgrade", '1')
  .addOption(new Option('--compression <type>').choices(['xz', 'zstd', 'gzip', 'none']).default('xz'))
  .parse()
  .opts<DebOptions>();

try {
  console.log(buildDeb(options));
} catch (error) {
  console.error(`Cannot build the package: ${(error as Error).message}`);
  process.exitCode = 1;
}
