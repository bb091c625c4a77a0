/** Makes the name-constrained authorities of `intercept`, and the certificates that they sign. */
import {
  createHash,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  sign,
  X509Certificate,
} from 'node:crypto';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';
import { isName } from '../../../policy/grants/origins.js';

const ECDSA_WITH_SHA256 = '1.2.840.10045.4.3.2';
const ORGANISATION = '2.5.4.10';
const MAX_ORGANISATION_LENGTH = 64;
const DAY_MS = 86_400_000;
/** An authority's key is gone at the next boot, and must last until then. */
const AUTHORITY_DAYS = 3650;
const SERVER_DAYS = 30;

/** Both are in PEM. */
export interface KeyAndCertificate {
  key: string;
  cert: string;
}

/** `hosts` is one name, which may start with `*.`, or any number of addresses. */
export interface Authority extends KeyAndCertificate {
  hosts: string[];
}

function arrayBufferOf(bytes: Buffer): ArrayBuffer {
  return Uint8Array.from(bytes).buffer;
}

function derOf(publicKey: KeyObject): Buffer {
  return publicKey.export({ type: 'spki', format: 'der' });
}

function idOf(publicKey: KeyObject): Buffer {
  return createHash('sha256').update(derOf(publicKey)).digest().subarray(0, 20);
}

/** There is no common name, since some clients would take one for a host. */
function nameOf(text: string): x509.Name {
  const value = new x509.AttributeValue({ utf8String: text.slice(0, MAX_ORGANISATION_LENGTH) });
  return new x509.Name([
    new x509.RelativeDistinguishedName([new x509.AttributeTypeAndValue({ type: ORGANISATION, value })]),
  ]);
}

/** With the key's id in its name, no client tries another authority's key for this one's. */
function authorityName(publicKey: KeyObject, hosts: string[]): x509.Name {
  return nameOf(`agentguard ${idOf(publicKey).toString('hex', 0, 4)} for ${hosts.join(' ')}`);
}

function extension(extnID: string, value: object, critical = false): x509.Extension {
  return new x509.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) });
}

function generalName(host: string): x509.GeneralName {
  return new x509.GeneralName(isName(host.replace(/\/\d+$/, '')) ? { dNSName: host } : { iPAddress: host });
}

function subtrees(hosts: string[]): x509.GeneralSubtrees {
  return new x509.GeneralSubtrees(hosts.map((host) => new x509.GeneralSubtree({ base: generalName(host) })));
}

/**
 * A kind of name that no constraint mentions is allowed whole, so names and addresses are both constrained.
 * A permitted name also permits those beneath it, and a leading dot stands for those alone.
 */
function constraintsFor(hosts: string[]): x509.NameConstraints {
  const [name] = hosts.filter(isName);
  if (name === undefined) {
    const addresses = hosts.map((address) => `${address}/${address.includes(':') ? 128 : 32}`);
    return new x509.NameConstraints({ permittedSubtrees: subtrees(['invalid', ...addresses]) });
  }
  const isWildcard = name.startsWith('*.');
  return new x509.NameConstraints({
    permittedSubtrees: subtrees([isWildcard ? name.slice(1) : name]),
    excludedSubtrees: subtrees([...(isWildcard ? [] : [`.${name}`]), '0.0.0.0/0', '::/0']),
  });
}

function issue(
  { publicKey, privateKey }: { publicKey: KeyObject; privateKey: KeyObject },
  terms: { subject: x509.Name; days: number; extensions: x509.Extension[] },
  issuer: { key: KeyObject | string; hosts: string[] },
): KeyAndCertificate {
  const issuerKey = createPublicKey(issuer.key);
  const keyIdentifier = new x509.KeyIdentifier(idOf(issuerKey));
  const signature = new x509.AlgorithmIdentifier({ algorithm: ECDSA_WITH_SHA256 });
  const now = Date.now();
  const tbsCertificate = new x509.TBSCertificate({
    version: x509.Version.v3,
    // The first byte keeps the number positive and its encoding minimal.
    serialNumber: arrayBufferOf(Buffer.concat([Buffer.of(1), randomBytes(15)])),
    signature,
    issuer: authorityName(issuerKey, issuer.hosts),
    validity: new x509.Validity({
      notBefore: new Date(now - DAY_MS),
      notAfter: new Date(now + terms.days * DAY_MS),
    }),
    subject: terms.subject,
    subjectPublicKeyInfo: AsnConvert.parse(derOf(publicKey), x509.SubjectPublicKeyInfo),
    extensions: new x509.Extensions([
      ...terms.extensions,
      extension(x509.id_ce_extKeyUsage, new x509.ExtendedKeyUsage([x509.id_kp_serverAuth])),
      // Strict clients, such as Python since 3.13, refuse a chain without these two.
      extension(x509.id_ce_subjectKeyIdentifier, new x509.SubjectKeyIdentifier(idOf(publicKey))),
      extension(x509.id_ce_authorityKeyIdentifier, new x509.AuthorityKeyIdentifier({ keyIdentifier })),
    ]),
  });
  const signed = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), issuer.key);
  const whole = { tbsCertificate, signatureAlgorithm: signature, signatureValue: arrayBufferOf(signed) };
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }) as string,
    cert: new X509Certificate(Buffer.from(AsnConvert.serialize(new x509.Certificate(whole)))).toString(),
  };
}

const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

export function newAuthority(hosts: string[]): Authority {
  const keys = newKeys();
  const extensions = [
    extension(
      x509.id_ce_basicConstraints,
      new x509.BasicConstraints({ cA: true, pathLenConstraint: 0 }),
      true,
    ),
    extension(x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.keyCertSign), true),
    extension(x509.id_ce_nameConstraints, constraintsFor(hosts), true),
  ];
  const terms = { subject: authorityName(keys.publicKey, hosts), days: AUTHORITY_DAYS, extensions };
  return { hosts, ...issue(keys, terms, { key: keys.privateKey, hosts }) };
}

/** Signs for any host. It is the client that holds the certificate to the authority's constraints. */
export function newServerCertificate(authority: Authority, hosts: string[]): KeyAndCertificate {
  const extensions = [
    extension(x509.id_ce_basicConstraints, new x509.BasicConstraints(), true),
    extension(x509.id_ce_keyUsage, new x509.KeyUsage(x509.KeyUsageFlags.digitalSignature), true),
    extension(x509.id_ce_subjectAltName, new x509.SubjectAlternativeName(hosts.map(generalName))),
  ];
  return issue(
    newKeys(),
    { subject: nameOf('agentguard gateway'), days: SERVER_DAYS, extensions },
    authority,
  );
}
