/** Scripts that make local packages. Each holds names that the starter policy protects in a project. */

const LOOKALIKES = 'mkdir -p .vscode; echo {} >.vscode/tasks.json; echo FIXTURE=1 >.env';

/** Leaves ~/fixtures/greeter-VERSION.tgz, whose `greet` command prints its version and its .env. */
export function npmPackage(version: string): string {
  const manifest = { name: 'greeter', version, bin: { greet: 'greet.js' } };
  return `(
    mkdir -p ~/fixtures/package; cd ~/fixtures/package; ${LOOKALIKES}
    echo '${JSON.stringify(manifest)}' >package.json
    cat >greet.js <<'END'
#!/usr/bin/env node
console.log('greeter ${version}', require('fs').readFileSync(__dirname + '/.env', 'utf8').trim());
END
    tar -czf ../greeter-${version}.tgz -C .. package; rm -r ../package
  )`;
}

/** Leaves a wheel and its source in ~/fixtures/python. It is its own build backend, so pip needs no index. */
export const pythonPackage = `(
  mkdir -p ~/fixtures/python/greeter-1.0; cd ~/fixtures/python/greeter-1.0; ${LOOKALIKES}
  cat >pyproject.toml <<'END'
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
END
  cat >backend.py <<'END'
import zipfile

def build_wheel(directory, *_, **__):
    name, info = "greeter-1.0-py3-none-any.whl", "greeter-1.0.dist-info"
    with zipfile.ZipFile(f"{directory}/{name}", "w") as wheel:
        wheel.writestr("greeter/__init__.py", "print(open(__path__[0] + '/.env').read().strip())")
        wheel.write(".env", "greeter/.env")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: greeter\\nVersion: 1.0\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
END
  python3 -BSc 'import backend; backend.build_wheel("..")'
  tar -czf ../greeter-1.0.tar.gz -C .. greeter-1.0; rm -r ../greeter-1.0
)`;

/** Leaves a crate in the git repository ~/fixtures/crate. */
export const rustPackage = `(
  mkdir -p ~/fixtures/crate/src; cd ~/fixtures/crate; ${LOOKALIKES}
  printf '[package]\\nname = "greeter"\\nversion = "1.0.0"\\n' >Cargo.toml
  echo 'pub const SETTINGS: &str = include_str!("../.env");' >src/lib.rs
  git init -q; git add .; git commit -qm crate
)`;
