/**
 * Builds the chart's image as an OCI archive, with no base image and no container engine. Its programs bring
 * their own C library, so that the copy which the chart puts on a node runs on any distribution.
 */
import { createHash } from 'node:crypto';
import { cpSync, lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import {
  inScratch,
  manifest,
  normaliseModes,
  type PackageOptions,
  pathsUnder,
  run,
  stageProgram,
  write,
} from './stage.js';

const HOME = 'opt/agentguard-node';
const OCI = 'application/vnd.oci.image';
const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;

const sha256 = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

function bundleLibraries(root: string): void {
  const programs = ['bin/node', 'bin/nsenter'].map((path) => join(root, path));
  const addons = pathsUnder(root).flatMap((path) => (path.endsWith('.node') ? join(root, path) : []));
  const libraries = new Set(run('ldd', [...programs, ...addons]).match(/\/\S+(?= \(0x)/g));
  if ([...libraries].some((path) => basename(path).startsWith('libnode')))
    throw new Error(`${process.execPath} is only a part of Node; use a build from Node's own site`);
  for (const library of libraries)
    cpSync(library, join(root, 'lib', basename(library)), { dereference: true });
  for (const program of programs) {
    const loader = basename(run('patchelf', ['--print-interpreter', program]));
    // Unlike a RUNPATH, an RPATH also holds for the addons, and for the libraries' own needs.
    run('patchelf', ['--set-interpreter', `/${HOME}/lib/${loader}`, program]);
    run('patchelf', ['--force-rpath', '--set-rpath', `/${HOME}/lib`, program]);
  }
}

/** A node that holds a copy with this id needs no new one. */
function writeId(root: string): void {
  const files = pathsUnder(root).filter((path) => lstatSync(join(root, path)).isFile());
  const digests = files.map((path) => `${sha256(readFileSync(join(root, path)))} ${path}\n`);
  write(join(root, 'image-id'), sha256(Buffer.from(digests.join(''))));
}

function archive(directory: string, file: string): void {
  const reproducibly = ['--sort=name', '--mtime=@0', '--owner=0', '--group=0', '--numeric-owner'];
  run('tar', ['--create', ...reproducibly, '--file', file, '--directory', directory, '.']);
}

function writeLayout(layout: string, layer: Buffer, tag: string): void {
  const store = (type: string, contents: Buffer | object) => {
    const bytes = Buffer.isBuffer(contents) ? contents : Buffer.from(JSON.stringify(contents));
    write(join(layout, 'blobs/sha256', sha256(bytes)), bytes);
    return { mediaType: `${OCI}.${type}`, digest: `sha256:${sha256(bytes)}`, size: bytes.length };
  };
  const platform = { os: 'linux', architecture: ARCHITECTURE };
  const config = store('config.v1+json', {
    ...platform,
    config: { Env: [`PATH=/usr/bin:/${HOME}/bin`], Cmd: ['agentguard', '--help'] },
    rootfs: { type: 'layers', diff_ids: [`sha256:${sha256(layer)}`] },
  });
  const layers = [store('layer.v1.tar+gzip', gzipSync(layer, { level: 3 }))];
  const image = store('manifest.v1+json', {
    schemaVersion: 2,
    mediaType: `${OCI}.manifest.v1+json`,
    config,
    layers,
  });
  const annotations = {
    'io.containerd.image.name': `localhost/agentguard:${tag}`,
    'org.opencontainers.image.ref.name': tag,
  };
  write(
    join(layout, 'index.json'),
    JSON.stringify({ schemaVersion: 2, manifests: [{ ...image, platform, annotations }] }),
  );
  write(join(layout, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
}

/** Returns the archive's path. */
export function buildImage({ output, revision, amend }: Omit<PackageOptions, 'compression'>): string {
  return inScratch((work, stage) => {
    const [root, tag] = [join(stage, HOME), `${manifest.version}-${revision}`];
    stageProgram(stage, HOME);
    amend?.(root);
    cpSync('/usr/bin/nsenter', join(root, 'bin/nsenter'));
    bundleLibraries(root);
    writeId(root);
    normaliseModes(stage);
    archive(stage, join(work, 'layer.tar'));
    writeLayout(join(work, 'layout'), readFileSync(join(work, 'layer.tar')), tag);
    const file = join(output, `agentguard-image-${tag}-${ARCHITECTURE}.tar`);
    mkdirSync(output, { recursive: true });
    archive(join(work, 'layout'), resolve(file));
    return file;
  });
}
