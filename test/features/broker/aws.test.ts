import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { signForAws } from '../../../src/features/broker/gateway/protocols/aws.js';
import { readAwsKeys } from '../../../src/features/broker/secret-forms.js';
import { HOSTS_CERTIFICATE, startIntercepting } from './intercepting-gateway.js';

const KEYS = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY' };
const VALUE = `${KEYS.accessKeyId}:${KEYS.secretAccessKey}`;
const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const [EC2, BUCKET] = ['ec2.us-east-1.amazonaws.com', 'mine.s3.us-east-1.amazonaws.com'];

async function startAws(grant: object = {}) {
  const running = await startIntercepting(
    { preset: 'aws', ...grant },
    {
      credential: async () => ({ value: `${VALUE}:a-session-token`, authorities: HOSTS_CERTIFICATE.cert }),
      upstream: async (incoming, response) => response.end(await text(incoming)),
    },
  );
  const call = (service: string, line: string, headers: object = {}, body?: string) => {
    const authorization = `AWS4-HMAC-SHA256 Credential=${running.handle}/20260101/us-east-1/${service}/aws4_request, SignedHeaders=host, Signature=0`;
    return running.send(line, { headers: { authorization, ...headers } }, body);
  };
  return { ...running, call };
}

test("the signature is that of the worked example in AWS's manual", async () => {
  vi.useFakeTimers({ now: Date.UTC(2015, 7, 30, 12, 36), toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const copied = [['Content-Type', 'application/x-www-form-urlencoded; charset=utf-8']];
  const headers = await signForAws(
    { method: 'GET', url: '/?Action=ListUsers&Version=2010-05-08' },
    { origin: 'https://iam.amazonaws.com', copied, body: Buffer.alloc(0) },
    { region: 'us-east-1', service: 'iam' },
    VALUE,
  );
  expect(new Map(headers).get('authorization')).toContain(
    '5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7',
  );
});

test("a request goes on with the real key's signature and token, and none of the client's", async () => {
  const { call, received, handle } = await startAws();
  const headers = { ...FORM, 'x-amz-date': '20000101T000000Z', 'x-amz-security-token': 'its-own' };
  expect(await call('ec2', `POST ${EC2}/`, headers, 'Action=DescribeInstances')).toMatchObject({
    body: 'Action=DescribeInstances',
  });
  expect(received[0]?.headers).toMatchObject({
    authorization: expect.stringMatching(/Credential=AKIDEXAMPLE\/\d{8}\/us-east-1\/ec2\//),
    'x-amz-security-token': 'a-session-token',
  });
  expect(received[0]?.rawHeaders.join()).not.toMatch(new RegExp(`${handle}|wJalr|its-own|20000101`));
});

test.each<[string, string, object, string, number]>([
  [
    'logs',
    'POST logs.us-east-1.amazonaws.com/',
    { 'x-amz-target': 'Logs_20140328.DescribeLogGroups' },
    '{}',
    200,
  ],
  [
    'logs',
    'POST logs.us-east-1.amazonaws.com/',
    { 'x-amz-target': 'Logs_20140328.DeleteLogGroup' },
    '{}',
    403,
  ],
  ['ec2', `POST ${EC2}/`, FORM, 'Action=TerminateInstances', 403],
  ['ec2', `POST ${EC2}/`, FORM, 'Action=DescribeInstanceAttribute', 403],
  ['ec2', `POST ${EC2}/`, FORM, 'Action=DescribeInstances&%41ction=TerminateInstances', 403],
  ['ec2', `POST ${EC2}/?Action=TerminateInstances`, FORM, 'Action=DescribeInstances', 403],
  ['ec2', `POST ${EC2}/`, FORM, `Action=DescribeInstances${'&a=b'.repeat(2000)}&Action=RunInstances`, 403],
  ['ec2', `POST ${EC2}/`, { ...FORM, 'x-amz-target': 'DescribeInstances' }, 'Action=RunInstances', 403],
  ['ec2', `POST ${EC2}/`, FORM, 'Action=Describe%00Run', 400],
  ['ec2', 'POST ec2.s3.us-east-1.amazonaws.com/', FORM, 'Action=DescribeInstances', 403],
  ['s3', `POST ${BUCKET}/?delete`, { 'x-amz-target': 'X.ListBuckets' }, '', 403],
  ['s3', 'GET s3.us-east-1.amazonaws.com/', {}, '', 200],
  ['s3', 'GET s3.us-east-1.amazonaws.com/theirs/key', {}, '', 403],
  ['s3', `GET ${BUCKET}/key`, {}, '', 403],
])('the preset, for %s: %s %#', async (service, line, headers, body, status) => {
  const { call, received } = await startAws();
  expect((await call(service, line, headers, body)).status).toBe(status);
  expect(received).toHaveLength(status === 200 ? 1 : 0);
});

test('a bucket that is allowed takes objects of any size, ranges, and copies from itself alone', async () => {
  const { call, received } = await startAws({ allow: 'GET,PUT mine.s3.*.amazonaws.com/*' });
  const large = 'x'.repeat(17 << 20);
  const hash = { 'x-amz-content-sha256': createHash('sha256').update(large).digest('hex') };
  const statuses = [
    await call('s3', `PUT ${BUCKET}/a`, hash, large),
    await call('s3', `GET ${BUCKET}/a`, { range: 'bytes=1-2' }),
    await call('s3', `PUT ${BUCKET}/b`, { 'x-amz-copy-source': 'mine/a' }),
    await call('s3', `PUT ${BUCKET}/b`, { 'x-amz-copy-source': 'payroll/a' }),
    await call('s3', `PUT ${BUCKET}/b`, { 'x-amz-content-sha256': 'STREAMING-AWS4-HMAC-SHA256-PAYLOAD' }),
    await call('s3', `PUT ${BUCKET}/b`, { 'content-length': large.length }),
  ];
  expect(statuses.map(({ status }) => status)).toEqual([200, 200, 200, 403, 400, 413]);
  expect(statuses[0]?.body.length).toBe(large.length);
  expect(received[1]?.headers.range).toBe('bytes=1-2');
});

test('a key is read from what the AWS CLI prints, and an error quotes none of it', () => {
  const printed = { AccessKeyId: KEYS.accessKeyId, SecretAccessKey: KEYS.secretAccessKey };
  for (const value of [
    VALUE,
    JSON.stringify({ Version: 1, ...printed }, null, 4),
    JSON.stringify({ Credentials: printed }),
  ])
    expect(readAwsKeys(value)).toEqual(KEYS);
  for (const value of [
    KEYS.secretAccessKey,
    `[default]\naws_secret_access_key: ${KEYS.secretAccessKey}`,
    '{"a": 1}',
    '12345678',
  ])
    expect(() => readAwsKeys(value)).toThrow(
      /^an AWS key is ID:SECRET, or what "aws configure export-credentials" prints$/,
    );
});
