/** OTLP/HTTP's two encodings of a logs request and of its reply. */
import { PbfReader, PbfWriter } from 'pbf';

export interface Encoding {
  contentType: string;
  encode(request: object): Uint8Array;
  /** Returns how many records a successful reply rejects. Throws if the reply cannot be read. */
  rejectedIn(reply: Buffer): number;
}

/** Field numbers from opentelemetry-proto. */
type Message = { [field: string]: [number: number, type: Message | 'string' | 'varint' | 'fixed64'] };

const ANY_VALUE: Message = { stringValue: [1, 'string'], boolValue: [2, 'varint'], intValue: [3, 'varint'] };
ANY_VALUE.arrayValue = [5, { values: [1, ANY_VALUE] }];
const KEY_VALUE: Message = { key: [1, 'string'], value: [2, ANY_VALUE] };
const LOG_RECORD: Message = {
  timeUnixNano: [1, 'fixed64'],
  severityNumber: [2, 'varint'],
  severityText: [3, 'string'],
  body: [5, ANY_VALUE],
  attributes: [6, KEY_VALUE],
};
const SCOPE_LOGS: Message = {
  scope: [1, { name: [1, 'string'], version: [2, 'string'] }],
  logRecords: [2, LOG_RECORD],
};
const REQUEST: Message = {
  resourceLogs: [1, { resource: [1, { attributes: [1, KEY_VALUE] }], scopeLogs: [2, SCOPE_LOGS] }],
};
const WIRE_TYPE_FIXED64 = 1;
/** The number of a reply's `partialSuccess`, and of `rejectedLogRecords` within it. */
const FIRST_FIELD = 1;

function write(message: Message, fields: object, writer: PbfWriter): void {
  for (const [name, values] of Object.entries(fields)) {
    const [number, type] = message[name] as Message[string];
    for (const value of [values].flat()) {
      if (type === 'string') writer.writeStringField(number, value);
      else if (type === 'varint') writer.writeVarintField(number, Number(value));
      else if (type !== 'fixed64') writer.writeMessage(number, (inner) => write(type, inner, writer), value);
      else {
        // In two halves, since a time in nanoseconds does not fit a double.
        writer.writeTag(number, WIRE_TYPE_FIXED64);
        for (const shift of [0n, 32n])
          writer.writeFixed32(Number(BigInt.asUintN(32, BigInt(value) >> shift)));
      }
    }
  }
}

export const JSON_ENCODING: Encoding = {
  contentType: 'application/json',
  encode: (request) => Buffer.from(JSON.stringify(request)),
  rejectedIn: (reply) => Number(JSON.parse(reply.toString()).partialSuccess?.rejectedLogRecords ?? 0),
};

export const PROTOBUF_ENCODING: Encoding = {
  contentType: 'application/x-protobuf',
  encode(request) {
    const writer = new PbfWriter();
    write(REQUEST, request, writer);
    return writer.finish();
  },
  rejectedIn(reply) {
    const reader = new PbfReader(reply);
    let rejected = 0;
    const readPartialSuccess = (field: number): void => {
      if (field === FIRST_FIELD) rejected = reader.readVarint();
    };
    reader.readFields((field) => field === FIRST_FIELD && reader.readMessage(readPartialSuccess, null), null);
    return rejected;
  },
};
