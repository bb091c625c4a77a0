/** What a secret's value must look like for each use. No message here quotes any part of one. */
import { attempt } from '../../base/attempt.js';
import type { SecretGrant } from '../../policy/model.js';
import { SecretError } from './secret-value.js';
import { readPrivateKey } from './ssh/keys.js';

export type SecretForm = 'header' | 'aws' | 'ssh';

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export function formOf(grant: SecretGrant): SecretForm {
  if (grant.kind === 'ssh') return 'ssh';
  return grant.upstreams.every(({ header }) => header) ? 'header' : 'aws';
}

/** Reads `ID:SECRET`, `ID:SECRET:TOKEN`, or the JSON that the AWS CLI prints. */
export function readAwsKeys(value: string): AwsKeys {
  const json = attempt(() => JSON.parse(value));
  const { AccessKeyId, SecretAccessKey, SessionToken } = json?.Credentials ?? json?.AccessKey ?? json ?? {};
  const parts = json ? [AccessKeyId, SecretAccessKey, SessionToken ?? []].flat() : value.split(':');
  const [accessKeyId, secretAccessKey, sessionToken] = parts;
  const isWord = (part: unknown): boolean => typeof part === 'string' && /^[!-~]+$/.test(part);
  if (parts.length >= 2 && parts.length <= 3 && parts.every(isWord))
    return { accessKeyId, secretAccessKey, sessionToken };
  throw new SecretError('an AWS key is ID:SECRET, or what "aws configure export-credentials" prints');
}

/** Returns the texts to mask in replies. Throws a SecretError if the value does not fit its use. */
export function maskedPartsOf(form: SecretForm, value: string): string[] {
  if (form === 'aws') {
    const { secretAccessKey, sessionToken } = readAwsKeys(value);
    return [secretAccessKey, sessionToken ?? []].flat();
  }
  if (form === 'ssh') {
    readPrivateKey(value);
    return [];
  }
  if (/[^ -~]/.test(value))
    throw new SecretError('the secret goes in a header, so it must be one line of ASCII');
  return [value];
}

export function requireFit(form: SecretForm, value: string): void {
  maskedPartsOf(form, value);
}
