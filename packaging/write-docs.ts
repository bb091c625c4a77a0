/** `npm run docs`: writes the generated page. */
import { writeFileSync } from 'node:fs';
import '../src/cli/commands.js';
import { program } from '../src/cli/program.js';
import { COMMAND_REFERENCE, commandReference } from './command-reference.js';
import { commandTree } from './command-tree.js';

writeFileSync(COMMAND_REFERENCE, commandReference(commandTree(program)));
