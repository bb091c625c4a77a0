#!/usr/bin/env node
/** `run` delays every agent's start, so its usual forms skip loading the full parser. */
import { requireCached } from '../sys/code-cache.js';
import { builtFile } from '../sys/locations.js';
import { plainRun } from './run/plain-run.js';

requireCached(builtFile(plainRun(process.argv.slice(2)) ? 'cli/run/main.js' : 'cli/parser.js'));
