/** What a lease's holder needs, so that its programs send the handle to the gateway. */
import { hostOf, intercepts } from '../../policy/grants/origins.js';
import type { HttpGrant, SecretGrant } from '../../policy/model.js';
import { CLIENT_FILES, KEY_AGENT_SOCKET } from '../../sys/locations.js';

export interface ClientSettings {
  variables: [string, string][];
  /** The variables to take away. */
  unset: string[];
  /** The origins whose certificates now come from the gateway. */
  intercepted: string[];
  /** The origins that serve git, each with the handle to answer git's request for a password. */
  git: { origin: string; handle: string }[];
}

function fill(template: string, values: Record<string, string>): string {
  return template.replace(/(?<!\$)\{(key|host|url|files|agent)\}/g, (whole, name) => values[name] ?? whole);
}

/** With `intercept`, `{host}` and `{url}` are the upstream's own. */
function placesOf({ name, intercept, upstreams }: HttpGrant, port = 0) {
  const { origin, path } = upstreams.at(-1) ?? upstreams[0];
  const server = intercept ? origin : `http://127.0.0.1:${port}`;
  return { host: server.replace(/^.*\//, ''), url: server + path, files: `${CLIENT_FILES}/presets/${name}` };
}

/** Returns each file's path and contents. */
export function filesOf(grant: HttpGrant): [string, string][] {
  const places = placesOf(grant);
  return grant.files.map(([name, template]) => [`${places.files}/${name}`, fill(template, places)]);
}

function gitOriginsOf({ upstreams, allow, push }: HttpGrant): string[] {
  const patterns = allow.filter(({ path }) => /\.git\b|\/git-|\/info\/refs/.test(path));
  const origins = [...new Set(upstreams.map(({ origin }) => origin))];
  if (patterns.length === 0) return push ? origins : [];
  return origins.filter((origin) => patterns.some(({ host = hostOf(origin) }) => host === hostOf(origin)));
}

export function clientSettingsOf(grant: SecretGrant, handle: string, port: number): ClientSettings {
  const values = {
    key: handle,
    ...(grant.kind === 'ssh' ? { agent: KEY_AGENT_SOCKET } : placesOf(grant, port)),
  };
  return {
    variables: grant.variables.map(([name, template]) => [fill(name, values), fill(template, values)]),
    unset: grant.kind === 'http' ? grant.unset : [],
    intercepted: intercepts(grant) ? grant.upstreams.map(({ origin }) => origin) : [],
    git: intercepts(grant) ? gitOriginsOf(grant).map((origin) => ({ origin, handle })) : [],
  };
}
