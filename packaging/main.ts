import { Argument, Command, Option } from 'commander';
import { buildDeb } from './deb.js';
import { buildImage } from './image.js';
import { buildRpm } from './rpm.js';
import type { PackageOptions } from './stage.js';

const BUILDERS = { deb: buildDeb, rpm: buildRpm, image: buildImage };

const command = new Command('npm run')
  .description("Builds a package for this machine's architecture, and prints its path.")
  .addArgument(new Argument('<kind>').choices(Object.keys(BUILDERS)))
  .option('--output <dir>', 'where to put it', '.')
  .option('--revision <revision>', "what follows package.json's version; raise it to make an upgrade", '1')
  .addOption(
    new Option('--compression <type>', 'of a deb or an rpm')
      .choices(['xz', 'zstd', 'gzip', 'none'])
      .default('xz'),
  )
  .parse();

try {
  console.log(BUILDERS[command.args[0] as keyof typeof BUILDERS](command.opts<PackageOptions>()));
} catch (error) {
  console.error(`Cannot build the package: ${(error as Error).message}`);
  process.exitCode = 1;
}
