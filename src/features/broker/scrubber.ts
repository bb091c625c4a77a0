/** Masks secrets in a byte stream. A mask is as long as what it hides, so framing stays valid. */
import { Transform, type TransformCallback } from 'node:stream';

const MASK = '*';
const SHORTEST_FORM = 4;
const FIRST_PRINTABLE = 0x20;
const NOTHING_HELD: { original: Buffer; masked: Buffer } = {
  original: Buffer.alloc(0),
  masked: Buffer.alloc(0),
};

/** Returns the base64 text that these bytes produce at each of the three possible alignments. */
function base64Cores(bytes: Buffer): string[] {
  return [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
}

/** Returns the encodings in which a server or script may echo a secret. None holds a control character. */
export function formsOf(secrets: string[]): Buffer[] {
  const forms = secrets.flatMap((secret) => {
    const json = JSON.stringify(secret).slice(1, -1);
    const cores = base64Cores(Buffer.from(secret));
    return [
      ...secret.split(/\p{Cc}/u),
      json,
      json.replaceAll('/', '\\/'),
      encodeURIComponent(secret),
      ...cores,
      ...cores.map((core) => core.replaceAll('+', '-').replaceAll('/', '_')),
    ];
  });
  return [...new Set(forms)].filter(({ length }) => length >= SHORTEST_FORM).map((form) => Buffer.from(form));
}

/** Forms are sought in `original`, so that masking one cannot hide another that overlaps it. */
function masked(original: Buffer, forms: Buffer[]): Buffer {
  let result = original;
  for (const form of forms) {
    for (let at = original.indexOf(form); at >= 0; at = original.indexOf(form, at + 1)) {
      if (result === original) result = Buffer.from(original);
      result.fill(MASK, at, at + form.length);
    }
  }
  return result;
}

/** For text with one character for each byte, as headers are. */
export function scrubText(text: string, forms: Buffer[]): string {
  return masked(Buffer.from(text, 'latin1'), forms).toString('latin1');
}

/** Masks text that comes in chunks. */
export class ChunkMask {
  private readonly mostHeld: number;
  private held = NOTHING_HELD;

  constructor(private readonly forms: Buffer[]) {
    this.mostHeld = Math.max(1, ...forms.map(({ length }) => length)) - 1;
  }

  /**
   * Holds back the end of a chunk, which may be the start of a secret, but only back to the last control
   * character, so that no line or event is delayed. Holding back only bytes that match would tell a caller
   * who controls the reply whether a guess at the secret's first bytes is right.
   */
  next(chunk: Buffer): Buffer {
    const { held } = this;
    const original = held.original.length > 0 ? Buffer.concat([held.original, chunk]) : chunk;
    let result = masked(original, this.forms);
    if (!held.masked.equals(held.original)) {
      result = Buffer.from(result);
      for (const [at, byte] of held.masked.entries()) if (byte !== held.original[at]) result[at] = byte;
    }
    const earliest = Math.max(0, original.length - this.mostHeld);
    let cut = original.length;
    while (cut > earliest && (original[cut - 1] as number) >= FIRST_PRINTABLE) cut--;
    // Copy the tails, since a subarray would keep its whole chunk in memory.
    this.held = { original: Buffer.from(original.subarray(cut)), masked: Buffer.from(result.subarray(cut)) };
    return result.subarray(0, cut);
  }

  /** Returns what was held back, at the end of the text. */
  rest(): Buffer {
    const { masked } = this.held;
    this.held = NOTHING_HELD;
    return masked;
  }
}

export class Scrubber extends Transform {
  private readonly mask: ChunkMask;

  constructor(forms: Buffer[]) {
    super();
    this.mask = new ChunkMask(forms);
  }

  override _transform(chunk: Buffer, _: BufferEncoding, done: TransformCallback): void {
    this.pass(this.mask.next(chunk), done);
  }

  override _flush(done: TransformCallback): void {
    this.pass(this.mask.rest(), done);
  }

  private pass(bytes: Buffer, done: TransformCallback): void {
    done(null, bytes.length > 0 ? bytes : undefined);
  }
}
