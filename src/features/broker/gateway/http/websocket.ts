/** Carries a WebSocket. Its opening request is judged, and its messages are not. */
import { IncomingMessage } from 'node:http';
import { Transform, type TransformCallback } from 'node:stream';
import { ChunkMask } from '../../scrubber.js';

export function opensWebSocket({ method, headers }: IncomingMessage): boolean {
  return (
    method === 'GET' &&
    headers.upgrade?.toLowerCase() === 'websocket' &&
    /\bupgrade\b/i.test(headers.connection ?? '') &&
    headers['transfer-encoding'] === undefined &&
    !Number(headers['content-length'])
  );
}

/** Node gives up a connection at any `Upgrade`. With this class it serves the others, such as h2c, as HTTP/1. */
export class GatewayRequest extends IncomingMessage {
  get upgrade(): boolean {
    return this.method === 'CONNECT' || opensWebSocket(this);
  }

  set upgrade(_: boolean) {}
}

const [LENGTH_OF_16_BITS, LENGTH_OF_64_BITS] = [126, 127];
const [EXTENSION_BITS, MASKED_BIT] = [0x70, 0x80];

/** The size of the frame header that starts with these bytes (RFC 6455, section 5.2). */
function headerBytes([, second = 0]: number[]): number {
  if (second === LENGTH_OF_64_BITS) return 10;
  return second === LENGTH_OF_16_BITS ? 4 : 2;
}

/** Masks the secret in a server's frames. Nothing is held back past a frame's end, or a message would wait. */
export class FrameScrubber extends Transform {
  private readonly mask: ChunkMask;
  private header: number[] = [];
  private payloadLeft = 0;

  constructor(forms: Buffer[]) {
    super();
    this.mask = new ChunkMask(forms);
  }

  override _transform(chunk: Buffer, _: BufferEncoding, done: TransformCallback): void {
    const output: Buffer[] = [];
    for (let at = 0; at < chunk.length; ) {
      if (this.payloadLeft > 0) {
        const payload = chunk.subarray(at, at + this.payloadLeft);
        at += payload.length;
        this.payloadLeft -= payload.length;
        output.push(this.mask.next(payload), ...(this.payloadLeft === 0 ? [this.mask.rest()] : []));
      } else if (this.header.push(chunk[at++] as number) === headerBytes(this.header)) {
        const [first = 0, second = 0, ...length] = this.header;
        if (first & EXTENSION_BITS || second & MASKED_BIT) {
          done(new Error('a frame that cannot be searched for the secret'));
          return;
        }
        this.payloadLeft = length.length > 0 ? length.reduce((sum, byte) => sum * 256 + byte) : second;
        output.push(Buffer.from(this.header));
        this.header = [];
      }
    }
    done(null, Buffer.concat(output));
  }
}
