import { expect, test } from 'vitest';
import { pythonPackage, rustPackage } from './packages.js';
import { succeed, useStarter } from './starter.js';

const { user, agent } = await useStarter();

test('pip builds a package and installs it in a virtual environment', async () => {
  await succeed(user, `${pythonPackage}; rm ~/fixtures/python/*.whl`);
  // The machine's pip does the work: installing another in the environment takes a minute here.
  const output = await succeed(
    agent,
    `python3 -m venv --without-pip --system-site-packages .venv
     .venv/bin/python -m pip install --quiet --no-index --find-links ~/fixtures/python greeter
     .venv/bin/python -c 'import greeter'; find ~/.cache/pip -name '*.whl' -printf '%f\\n'; rm -r .venv`,
  );
  expect(output).toBe('FIXTURE=1\ngreeter-1.0-py3-none-any.whl\n');
});

test('cargo fetches a dependency and builds a program', async () => {
  await succeed(user, rustPackage);
  const output = await succeed(
    agent,
    `cargo new --quiet app; cd app
     echo "greeter = { git = 'file://$HOME/fixtures/crate' }" >>Cargo.toml
     echo 'fn main() { print!("{}", greeter::SETTINGS) }' >src/main.rs
     cargo run --quiet; test -d ~/.cargo/git/checkouts; cd ..; rm -rf app`,
  );
  expect(output).toBe('FIXTURE=1\n');
});
