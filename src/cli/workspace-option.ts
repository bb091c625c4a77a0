import { existsSync, statSync } from 'node:fs';
import { findWorkspace, type Workspace } from '../sys/git/workspace.js';
import { CommandError, EXIT } from './exit.js';

export function chooseWorkspace(directory: string | undefined): Workspace {
  if (directory === undefined) return findWorkspace('.');
  if (existsSync(directory) && statSync(directory).isDirectory())
    return findWorkspace(directory, { chosen: true });
  throw new CommandError(`--workspace ${directory} is not a directory`, EXIT.usage);
}
