import { isUtf8 } from 'node:buffer';

export interface Decoded {
  /** Without a byte order mark. */
  text: string;
  fault?: { offset: number; message: string };
}

function detectEncoding([first, second, third, fourth]: Uint8Array) {
  if (first === 0 && second === 0 && (third === 0xfe || (third === 0 && fourth))) return 'utf-32';
  if (third === 0 && fourth === 0 && (second === 0xfe || (first && second === 0))) return 'utf-32';
  // With no mark, YAML tells UTF-16 by the zero byte of a first character in ASCII.
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

/** Reads UTF-8 and UTF-16. Other encodings are not guessed: a wrong guess would protect the wrong path. */
export function decode(source: Uint8Array | string): Decoded {
  if (typeof source === 'string') return { text: source.replace(/^\ufeff+/, '') };
  const encoding = detectEncoding(source);
  if (encoding === 'utf-32') {
    return { text: '', fault: { offset: 0, message: 'the file is UTF-32, or not text at all' } };
  }
  const text = new TextDecoder(encoding).decode(source).replace(/^\ufeff+/, '');
  const offset = text.indexOf('\ufffd');
  if (offset < 0 || (encoding === 'utf-8' && isUtf8(source))) return { text };
  const message =
    encoding === 'utf-8'
      ? 'the file is not valid UTF-8; it may be Latin-1 or Windows-1252'
      : 'the file is not valid UTF-16';
  return { text, fault: { offset, message } };
}
