import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { packageFile } from '../../../domain/product.js';
import { IMAGE_FILES } from './image.js';

const OWN_FILES = ['init', 'agent.pl'];
const [FILE, FOLDER] = [0o100755, 0o40755];

export const guestFile = (name: string): string => packageFile(`guest/${name}`);

/** Tells the agent of this release from that in an older snapshot. */
export function agentVersion(): string {
  const hash = createHash('sha256');
  for (const name of OWN_FILES) hash.update(readFileSync(guestFile(name)));
  return hash.digest('hex');
}

/** A guest's first file system. It is made at each cold boot, so that an image outlasts releases. */
export function initrdFor(image: string): Buffer {
  const boot = join(image, IMAGE_FILES.boot);
  const members = [
    ...readdirSync(boot, { recursive: true, encoding: 'utf8' })
      .sort()
      .map((name) => [name, join(boot, name)] as const),
    ...OWN_FILES.map((name) => [name, guestFile(name)] as const),
  ].map(([name, path]) =>
    statSync(path).isDirectory() ? member(name, FOLDER) : member(name, FILE, readFileSync(path)),
  );
  return Buffer.concat([...members, member('TRAILER!!!', 0)]);
}

/** One member of a cpio archive in the "new ASCII" format, which is what Linux reads. */
function member(name: string, mode: number, data = Buffer.alloc(0)): Buffer {
  const numbers = [0, mode, 0, 0, 1, 0, data.length, 0, 0, 0, 0, name.length + 1, 0];
  const header = `070701${numbers.map((one) => one.toString(16).padStart(8, '0')).join('')}${name}\0`;
  const padded = (bytes: Buffer): Buffer[] => [bytes, Buffer.alloc(-bytes.length & 3)];
  return Buffer.concat([...padded(Buffer.from(header)), ...padded(data)]);
}
