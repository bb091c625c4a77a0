import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs a program on the host, passes its warnings on, and returns its output. */
export async function runOnHost(program: string, args: string[], cwd?: string): Promise<string> {
  // mke2fs, depmod and modprobe are not on an ordinary user's PATH on Debian.
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 });
  process.stderr.write(stderr);
  return stdout;
}
