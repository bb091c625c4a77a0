import { expect, test } from 'vitest';
import { secrecyOf } from '../../../src/features/config/examiner/secrecy.js';

test.each<[string, BufferEncoding, boolean]>([
  ['\ufeff# _authToken=dummy', 'utf8', false],
  ['\ufeffexport NPM_TOKEN=dummy', 'utf8', false],
  ['npmAuthToken:\u00a0dummy', 'utf8', false],
  ['_authToken\u00a0=\u00a0dummy', 'utf8', false],
  ['\ufeff_authToken=dummy', 'utf16le', false],
  ['# café\n_authToken=dummy', 'latin1', false],
  ['\ufeffregistry\u00a0=\u00a0https://js.example/', 'utf8', true],
])('a settings file with %j in %s is public: %s', (text, encoding, isPublic) => {
  expect(secrecyOf('/nowhere/.npmrc', Buffer.from(text, encoding), true).isPublic).toBe(isPublic);
});
