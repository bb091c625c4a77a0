import type { Scenario } from '../scenario.js';
import { scenariosOf } from './recipe.js';

const label = 'dev tool';
const mocha = ['mocha', '--timeout', '30000'];

export const testRunners: Scenario[] = [
  ...scenariosOf(
    { program: 'pytest', label },
    {
      unit: {
        project: 'python',
        git: true,
        terminal: true,
        argv: ['pytest', 'test_words.py'],
        prints: /2 passed/,
      },
      commands: { project: 'python', argv: ['pytest', '-q', 'test_commands.py'], prints: /4 passed/ },
      service: { project: 'python', git: true, argv: ['pytest', 'test_service.py'], prints: /4 passed/ },
    },
  ),
  ...scenariosOf(
    { program: 'node-test', label },
    {
      all: { project: 'node', git: true, argv: ['node', '--test'], prints: /pass 4/ },
      'one-file': {
        project: 'node',
        terminal: true,
        argv: ['node', '--test', 'test/commands.js'],
        prints: /pass 3/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'mocha', label },
    {
      unit: { project: 'node', argv: [...mocha, 'spec/counting.js'], prints: /2 passing/ },
      service: { project: 'node', git: true, terminal: true, argv: [...mocha, 'spec'], prints: /6 passing/ },
    },
  ),
  ...scenariosOf(
    { program: 'concurrently', label },
    {
      together: {
        project: 'node',
        git: true,
        terminal: true,
        argv: ['concurrently', 'node cli.js a b', 'wc -l *.js', 'git status'],
        prints: /2 words/,
      },
      'in-turn': {
        project: 'node',
        argv: ['concurrently', '-m', '1', 'mkdir out', 'cp *.js out', 'gzip out/*', 'ls out'],
        prints: /words.js.gz/,
      },
    },
  ),
];
