/** Compilers, build systems, package managers and test runners, a command line each. */
import type { Scenario } from '../scenario.js';
import { commandLines } from './command-lines.js';

const label = 'dev tool';
const committed = 'git init -q; git add .; git commit -qm Start';
const mercurial = 'hg --config ui.username=Dev';
const patched = 'quilt new a.patch; quilt add words.c; echo >>words.c; quilt refresh';

/** bmake is left out on purpose: the guest tests need a build tool that the model has never seen. */
export const toolchains: Scenario[] = [
  ...commandLines(label, 'c', {
    gcc: [
      'gcc -c words.c',
      'gcc -O1 -MD -c main.c words.c',
      'gcc -shared -fPIC -o words.so words.c',
      'g++ -S -xc++ words.c',
    ],
    clang: ['clang-16 -o words main.c words.c', 'clang-16 -c words.c'],
    tcc: ['tcc -c words.c', 'tcc -o words main.c words.c', 'tcc -MD -c main.c'],
    ccache: [
      'ccache gcc -c words.c',
      'ccache gcc -c main.c => ccache gcc -c main.c',
      'ccache tcc -c words.c',
    ],
    make: ['make CC=tcc', 'make -j2 CC=tcc test', 'make words.o', 'make -s -j3 CC=tcc words check'],
    ninja: ['ninja -j2 words'],
    rake: ['rake', 'rake -m objects'],
    scons: ['scons -Q'],
    binutils: [
      'tcc -c words.c main.c => ar rcs words.a words.o main.o',
      'tcc -c words.c main.c => ld -r -o all.o words.o main.o',
    ],
    ctags: ['ctags main.c words.c words.h', 'cscope -b main.c words.c'],
    cppcheck: ['cppcheck --output-file=report.txt words.c'],
    quilt: [`${patched} => quilt pop`, `${patched}; quilt pop => quilt push`],
    git: [
      'git init -q => git add main.c words.c words.h',
      `${committed}; echo >>main.c => git commit -qam More`,
      `${committed} => git clone -q . copy`,
      `${committed}; echo >>main.c => git stash`,
      `${committed} => git gc -q`,
    ],
    mercurial: [`hg init => ${mercurial} commit -Am Start`],
  }),
  ...commandLines(label, 'mixed', {
    gcc: ['gfortran -c sum.f90', 'gfortran -o sum sum.f90'],
    nasm: ['nasm -f elf64 sum.asm', 'nasm -f elf64 -o other.o -l sum.lst sum.asm'],
    yasm: ['yasm -f elf64 sum.asm', 'yasm -g dwarf2 -f elf64 -o other.o sum.asm'],
    bison: ['bison sum.y', 'bison -d -o parser.c sum.y'],
    byacc: ['byacc sum.y', 'byacc -d -o parser.c sum.y'],
    flex: ['flex words.l', 'flex --header-file=scanner.h -o scanner.c words.l'],
    protobuf: ['protoc --cpp_out=. sum.proto', 'protoc --python_out=. --java_out=. sum.proto'],
    ocaml: ['ocamlc -o sum sum.ml', 'ocamlopt -c sum.ml', 'ocamlc -a -o sum.cma sum.ml'],
    dune: ['dune build ./sum.bc', 'dune build @check'],
    go: ['go tool compile -p sum -o sum.o sum.go', 'go build sum.go', 'go mod init example/sum'],
    cargo: ['rustc --crate-type lib --emit metadata sum.rs'],
    sassc: ['sassc style.scss style.css', 'sassc -m style.scss style.css'],
    prove: ['prove t', 'prove -j2 --state=save t', 'prove -v t/sum.t'],
    bats: ['bats sum.bats'],
    rspec: ['rspec sum_spec.rb'],
    phpunit: [
      'php -d extension=dom -d extension=mbstring -d extension=tokenizer -d extension=xml -d extension=xmlwriter /usr/bin/phpunit --log-junit report.xml SumTest.php',
    ],
    rubygems: [
      'gem build sum.gemspec',
      'gem build sum.gemspec => gem install -lN --user-install sum-1.0.gem',
    ],
    dpkg: ['chmod -R go-w package => dpkg-deb -b package sum.deb'],
    makemaker: ['perl Makefile.PL'],
  }),
  ...commandLines(label, 'rust', {
    git: [
      `${committed} => git checkout -qb topic`,
      `${committed}; echo >>src/main.rs => git add -u`,
      `${committed} => git archive -o all.tar HEAD`,
      `${committed} => git worktree add -q other`,
    ],
    ctags: ['ctags -R', 'ctags -e src/main.rs'],
  }),
  ...commandLines(label, 'python', {
    pytest: ['python3 -m pytest -q test_words.py'],
    compileall: ['python3 -m compileall -q .', 'python3 -m py_compile words.py test_words.py'],
    cython: ['cython3 -3 words.py'],
  }),
  ...commandLines(label, 'node', {
    yarn: ['yarn --offline build', 'yarn --offline install'],
    'node-test': ['node --test test/counting.js'],
  }),
];
