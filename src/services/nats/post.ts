import { z } from 'zod';

import { parcelSchema } from '../../domain/cluster/parcels.js';
import { subjects } from '../../domain/cluster/subjects.js';
import { messageOf } from '../../domain/problem.js';
import { clip } from '../../domain/wording.js';
import type { Link } from './link.js';
import { Parcels } from './parcels.js';

/** Room for the headers, which count against the server's limit too. */
const HEADER_BYTES = 1024;
const MAX_MESSAGE_BYTES = 512 * 1024;
const MAX_KEPT_BYTES = 16 * 1024;

/** What stands in a message whose JSON is too large for one. */
const overflowSchema = z.strictObject({ overflow: parcelSchema });

export type Opened<Value> = { value: Value } | { fault: string };

/** Turns values into messages of JSON and back, whatever their size. */
export class Post {
  readonly parcels: Parcels;

  constructor(private readonly link: Link) {
    this.parcels = new Parcels(link);
  }

  get maxBytes(): number {
    const allowed = this.link.connection.info?.max_payload ?? MAX_MESSAGE_BYTES;
    return Math.min(MAX_MESSAGE_BYTES, allowed - HEADER_BYTES);
  }

  async seal(owner: string, value: unknown): Promise<Uint8Array> {
    const bytes = encode(value);
    if (bytes.length <= this.maxBytes) return bytes;
    return encode({ overflow: await this.parcels.pack(owner, bytes) });
  }

  async open<Value>(data: Uint8Array, schema: z.ZodType<Value>): Promise<Opened<Value>> {
    let json = decode(data, z.unknown());
    if ('value' in json && Object.hasOwn(Object(json.value) as object, 'overflow')) {
      const parcel = overflowSchema.safeParse(json.value).data?.overflow;
      if (parcel) json = decode(await this.parcels.unpack(parcel), z.unknown());
    }
    return 'value' in json ? check(json.value, schema) : json;
  }

  /** For what anyone may have sent, so that an object which is missing is the message's own fault. */
  openStrangers<Value>(data: Uint8Array, schema: z.ZodType<Value>): Promise<Opened<Value>> {
    return this.open(data, schema).catch((error: unknown) => ({ fault: messageOf(error) }));
  }

  /**
   * Keeps a message that cannot be read where `agents doctor` finds it, and returns the words for
   * that. One that is stored has an `id`, since every reader comes upon it.
   */
  setAside(
    { subject, data }: { subject: string; data: Uint8Array },
    fault: string,
    id?: string,
  ): string {
    const start = Buffer.from(data.subarray(0, MAX_KEPT_BYTES)).toString('base64');
    const note = { subject, fault, time: new Date().toISOString(), bytes: data.length, start };
    // The words reach the user whether or not it is kept.
    this.link.js.publish(subjects.unreadable, encode(note), { msgID: id }).catch(() => null);
    return `A message on ${subject} cannot be read, and is set aside: ${fault}.`;
  }
}

export function encode(value: unknown): Uint8Array {
  return Buffer.from(JSON.stringify(value));
}

export function decode<Value>(data: Uint8Array, schema: z.ZodType<Value>): Opened<Value> {
  try {
    return check(JSON.parse(new TextDecoder().decode(data)), schema);
  } catch (error) {
    return { fault: `it is not JSON (${clip(messageOf(error), 100)})` };
  }
}

function check<Value>(json: unknown, schema: z.ZodType<Value>): Opened<Value> {
  const { data, error } = schema.safeParse(json);
  if (!error) return { value: data };
  const [{ path, message } = { path: [], message: '' }] = error.issues;
  return { fault: clip([path.join('.') || [], message].flat().join(': '), 200) };
}
