import type { Scenario } from '../scenario.js';
import { inbox } from './peers.js';
import { scenariosOf } from './recipe.js';

const label = 'dev tool';
const counts = (program: string) => `${program} 'a b c' | grep '3 words'`;
const compile = 'cc -g -o words main.c words.c';
const cmakeConfigure = ['cmake', '-S', '.', '-B', 'out'];

export const builds: Scenario[] = [
  ...scenariosOf(
    { program: 'make', label },
    {
      serial: { project: 'c', git: true, argv: ['make', 'test'], prints: /^check passed/m },
      parallel: { project: 'c', terminal: true, argv: ['make', '-j4', 'test'], prints: /^3 words/m },
      release: {
        project: 'c',
        git: true,
        argv: ['make', 'release'],
        check: `cd ${inbox}; sha256sum -c words.sum`,
      },
    },
  ),
  ...scenariosOf(
    { program: 'ninja', label },
    {
      parallel: { project: 'c', git: true, terminal: true, argv: ['ninja'], check: 'test -e checked' },
      serial: { project: 'c', argv: ['ninja', '-j1', 'words'], check: counts('./words') },
    },
  ),
  ...scenariosOf(
    { program: 'gcc', label },
    {
      link: {
        project: 'c',
        terminal: true,
        argv: ['gcc', '-o', 'words', 'main.c', 'words.c'],
        check: counts('./words'),
      },
      piped: {
        project: 'c',
        git: true,
        argv: ['gcc', '-O2', '-pipe', '-c', 'words.c'],
        check: 'nm words.o | grep count_words',
      },
    },
  ),
  ...scenariosOf(
    { program: 'cmake', label },
    {
      configure: {
        project: 'c',
        git: true,
        terminal: true,
        argv: cmakeConfigure,
        check: 'test -s out/Makefile',
        timeoutMs: 90_000,
      },
      build: {
        project: 'c',
        prepare: `${cmakeConfigure.join(' ')} -G Ninja`,
        argv: ['cmake', '--build', 'out'],
        check: counts('out/words'),
        timeoutMs: 90_000,
      },
    },
  ),
  ...scenariosOf(
    { program: 'ctest', family: 'cmake', label },
    {
      serial: {
        project: 'c',
        git: true,
        prepare: compile,
        argv: ['ctest'],
        prints: /0 tests failed out of 4/,
      },
      parallel: {
        project: 'c',
        terminal: true,
        prepare: compile,
        argv: ['ctest', '-j3'],
        prints: /0 tests failed out of 4/,
      },
    },
  ),
  ...scenariosOf(
    { program: 'meson', label },
    {
      setup: {
        project: 'c',
        git: true,
        argv: ['meson', 'setup', 'out'],
        check: 'test -s out/build.ninja',
        timeoutMs: 90_000,
      },
      test: {
        project: 'c',
        terminal: true,
        prepare: 'meson setup out',
        argv: ['meson', 'test', '-C', 'out'],
        prints: /Ok:\s+1/,
        timeoutMs: 90_000,
      },
    },
  ),
  ...scenariosOf(
    { program: 'autoconf', label },
    {
      generate: {
        project: 'c',
        git: true,
        prepare: 'rm configure',
        argv: ['autoconf'],
        check: 'test -x configure',
        timeoutMs: 90_000,
      },
    },
  ),
  ...scenariosOf(
    { program: 'configure', family: 'autoconf', label },
    {
      terminal: {
        project: 'c',
        terminal: true,
        argv: ['./configure'],
        check: 'grep gcc config.mk',
        timeoutMs: 120_000,
      },
    },
  ),
  ...scenariosOf(
    { program: 'cargo', label },
    {
      run: {
        project: 'rust',
        git: true,
        terminal: true,
        argv: ['cargo', 'run', '--offline', 'a', 'b'],
        prints: /2 words/,
        timeoutMs: 90_000,
      },
      check: {
        project: 'rust',
        argv: ['cargo', 'check', '--offline'],
        prints: /Checking words.*Finished/s,
        timeoutMs: 90_000,
      },
    },
  ),
  ...scenariosOf(
    { program: 'gdb', label },
    {
      batch: {
        project: 'c',
        prepare: compile,
        argv: ['gdb', '-batch', '-ex', 'break count_words', '-ex', 'run', '-ex', 'backtrace', './words'],
        prints: /#1 .* in main/,
      },
      interactive: {
        project: 'c',
        git: true,
        terminal: true,
        prepare: compile,
        argv: ['gdb', '-q', './words'],
        async drive(gdb) {
          await gdb.expect(/\(gdb\) /);
          await gdb.type('run "a b"\r', /2 words.*\(gdb\) /s);
          await gdb.type('shell ls\r', /Makefile.*\(gdb\) /s);
          await gdb.type('run "a b c"\r', /3 words.*\(gdb\) /s);
          gdb.process.write('quit\r');
        },
      },
    },
  ),
];
