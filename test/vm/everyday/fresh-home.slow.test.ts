import { expect, test } from 'vitest';
import { npmPackage, pythonPackage, rustPackage } from './packages.js';
import { succeed, useStarter } from './starter.js';

const { user, agent } = await useStarter();

// npm moves the old version's directory aside, with the .env in it.
// Audits and update checks would go to the registry, which only `init` adds to the policy.
test('npm upgrades a package, which then runs', async () => {
  await succeed(user, `${npmPackage('1.0.0')}; ${npmPackage('2.0.0')}`);
  const output = await succeed(
    agent,
    `mkdir -p js/node_modules/greeter; cd js; echo {} >package.json
     tar -xzf ~/fixtures/greeter-1.0.0.tgz -C node_modules/greeter --strip-components 1
     npm install --silent --no-audit --no-update-notifier ~/fixtures/greeter-2.0.0.tgz
     node_modules/.bin/greet; ls -A node_modules/greeter/.vscode; test -d ~/.npm/_cacache; rm -r node_modules`,
  );
  expect(output).toBe('greeter 2.0.0 FIXTURE=1\ntasks.json\n');
});

test('pip installs a wheel in a virtual environment', async () => {
  await succeed(user, pythonPackage);
  const output = await succeed(
    agent,
    `python3 -m venv --without-pip --system-site-packages .venv
     .venv/bin/python -m pip install --quiet --no-index --no-deps --no-compile ~/fixtures/python/greeter-1.0-py3-none-any.whl
     .venv/bin/python -c 'import greeter'; rm -r .venv`,
  );
  expect(output).toBe('FIXTURE=1\n');
});

test('cargo fetches a dependency and builds it', async () => {
  await succeed(user, rustPackage);
  const output = await succeed(
    agent,
    `mkdir -p rust/src; cd rust; touch src/lib.rs
     printf '[package]\\nname = "app"\\nversion = "1.0.0"\\n[dependencies]\\n' >Cargo.toml
     echo "greeter = { git = 'file://$HOME/fixtures/crate' }" >>Cargo.toml
     cargo build --quiet --package greeter; grep -aom1 FIXTURE=1 target/debug/libgreeter.rlib | uniq
     test -d ~/.cargo/git/checkouts; cd ..; rm -r rust`,
  );
  expect(output).toBe('FIXTURE=1\n');
});

test('make builds a C library and a program that uses it', async () => {
  const output = await succeed(
    agent,
    `mkdir c; cd c
     echo 'int answer(void) { return 42; }' >answer.c
     printf '#include <stdio.h>\\nint answer(void);\\nint main(void) { printf("%%d", answer()); }\\n' >main.c
     echo 'main: main.o libanswer.a(answer.o); $(CC) -o $@ $< libanswer.a' >Makefile
     make --silent ARFLAGS=rc; ./main`,
  );
  expect(output).toBe('42');
});
