/** Finds hosts that agents here may need, but that are risky enough to leave to the user's choice. */
import { builtInLists } from '../../policy/built-in.js';
import { covers } from '../../policy/evaluate.js';
import { parseEntry } from '../../policy/read/entry.js';
import { isSwitchedOn } from '../run/environment/harnesses.js';
import { isInstalled, type Machine } from './init-machine.js';
import { entryOfUrl } from './init-registries.js';

export interface Offer {
  entry: string;
  purpose: string;
  /** What allowing the host exposes, in whole sentences. */
  risk: string;
}

type Variables = NodeJS.ProcessEnv;

const PROXY_VARIABLES = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY'].flatMap((name) => [
  name,
  name.toLowerCase(),
]);
const MODEL_URL_VARIABLES = [
  'ANTHROPIC_BASE_URL',
  'ANTHROPIC_BEDROCK_BASE_URL',
  'ANTHROPIC_VERTEX_BASE_URL',
  'OPENAI_BASE_URL',
  'GOOGLE_GEMINI_BASE_URL',
  'GOOGLE_VERTEX_BASE_URL',
];
/** Each row: the variable that turns Vertex on, the one that holds the region, and the default region. */
const VERTEX_SWITCHES = [
  ['CLAUDE_CODE_USE_VERTEX', 'CLOUD_ML_REGION', 'us-east5'],
  ['GOOGLE_GENAI_USE_VERTEXAI', 'GOOGLE_CLOUD_LOCATION', 'global'],
] as const;

function offer(url: string, purpose: string, risk: string): Offer[] {
  const entry = entryOfUrl(url);
  return entry === undefined ? [] : [{ entry, purpose, risk }];
}

/** The kernel checks requests to a proxy only if the proxy is listed by name and speaks plain HTTP. */
function proxyOffers(variables: Variables): Offer[] {
  return PROXY_VARIABLES.flatMap((name) => {
    const written = variables[name];
    if (!written) return [];
    const url = written.includes('://') ? written : `http://${written}`;
    const entry = entryOfUrl(url) ?? '';
    const isRead = url.startsWith('http://') && !/^(localhost|[\d.]+|\[.*\]):/.test(entry);
    const risk = isRead
      ? 'The hosts that it is asked for are still held to this list, unless its address is listed too.'
      : 'Agents can then reach every host that the proxy can.';
    return offer(url.replace(/^(socks\w*:\/\/(?:.*@)?[^:/]+)\/?$/, '$1:1080'), `the proxy in ${name}`, risk);
  });
}

function modelOffers(variables: Variables): Offer[] {
  const offers = MODEL_URL_VARIABLES.flatMap((name) =>
    offer(
      variables[name] ?? '',
      `the model server in ${name}`,
      'Agents can then use all else that it serves.',
    ),
  ).filter((each) => !isModelApi(each));
  if (isSwitchedOn(variables.CLAUDE_CODE_USE_BEDROCK) || variables.AWS_BEARER_TOKEN_BEDROCK) {
    const region = variables.AWS_REGION || variables.AWS_DEFAULT_REGION || 'us-east-1';
    const risk =
      "It serves every AWS account, a stranger's too. ~/.aws stays closed, so sign in with AWS_BEARER_TOKEN_BEDROCK.";
    offers.push(...offer(`https://bedrock-runtime.${region}.amazonaws.com`, 'Bedrock', risk));
  }
  for (const [name, regionVariable, usual] of VERTEX_SWITCHES) {
    if (!isSwitchedOn(variables[name])) continue;
    const region = variables[regionVariable] || usual;
    const risk =
      "It serves every Google Cloud project, a stranger's too. gcloud's files stay closed, so point " +
      'GOOGLE_APPLICATION_CREDENTIALS at the key of an account that can use only Vertex.';
    offers.push(
      ...offer(`https://${region === 'global' ? '' : `${region}-`}aiplatform.googleapis.com`, 'Vertex', risk),
    );
  }
  return offers;
}

/** Compares GOPROXY with the default, which go prints when its settings are switched off. */
async function usesDefaultGoProxy({ ask }: Machine): Promise<boolean> {
  const [chosen, usual] = await Promise.all([
    ask('go', 'env', 'GOPROXY'),
    ask('env', 'GOENV=off', 'GOPROXY=', 'go', 'env', 'GOPROXY'),
  ]);
  const [proxy] = usual?.trim().split(/[,|]/) ?? [];
  return proxy?.includes('://') === true && chosen?.trim().split(/[,|]/).includes(proxy) === true;
}

async function redirectOffers(machine: Machine): Promise<Offer[]> {
  const [go, lfs] = await Promise.all([usesDefaultGoProxy(machine), isInstalled(machine, 'git-lfs')]);
  const anyBucket = "It serves everyone's Cloud Storage buckets, so an agent could upload to a stranger's.";
  const anyRepository = "It takes uploads for any GitHub repository, a stranger's too.";
  return [
    ...(go
      ? offer('https://storage.googleapis.com', "large modules, which Go's proxy redirects there", anyBucket)
      : []),
    ...(lfs ? ['lfs.github.com', 'github-cloud.s3.amazonaws.com'] : []).flatMap((host) =>
      offer(`https://${host}`, "GitHub's LFS", anyRepository),
    ),
  ];
}

function isModelApi({ entry }: Offer): boolean {
  const [parsed] = parseEntry(entry);
  const list = builtInLists().get('model apis');
  if (parsed?.kind !== 'name' || !list) return false;
  return covers(
    list,
    { kind: 'endpoint', names: [parsed.name], port: parsed.ports.first },
    { homes: [] },
    'permits',
  );
}

export async function findOffers(machine: Machine, variables: Variables): Promise<Offer[]> {
  const offers = [...proxyOffers(variables), ...modelOffers(variables), ...(await redirectOffers(machine))];
  return offers.filter((each) => each === offers.find(({ entry }) => entry === each.entry));
}
