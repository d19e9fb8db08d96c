import { open, type FileHandle } from 'node:fs/promises';

import { linesOf, type Git } from './git.js';

// `git bundle` wants a ref for each commit, and makes a pack of even the smallest bundle. A plan
// has one for each leaf, so the header is written and read here, and git does the pack.

/** A pack of fewer objects is unpacked, as `git fetch` does. */
const UNPACK_LIMIT = 100;
const HEADER_STEP_BYTES = 4096;
const PACK_HEADER_BYTES = 12;

export interface BundleContent {
  /** The object that each ref names. */
  refs: ReadonlyMap<string, string>;
  /** Commits that the reader has, with their history. */
  known: readonly string[];
}

export async function writeBundle(
  git: Git,
  path: string,
  { refs, known }: BundleContent,
): Promise<void> {
  const wanted = [...refs.values()];
  const header = [
    '# v3 git bundle',
    `@object-format=${wanted[0]?.length === 64 ? 'sha256' : 'sha1'}`,
    ...known.map((commit) => `-${commit}`),
    ...[...refs].map(([name, object]) => `${object} ${name}`),
  ];
  const input = linesOf([...wanted, ...known.map((commit) => `^${commit}`)]);
  const file = await open(path, 'a');
  try {
    await file.write(`${linesOf(header)}\n`);
    const args = ['pack-objects', '--quiet', '--revs', '--thin', '--delta-base-offset', '--stdout'];
    await git.run(args, { input, output: file.fd });
  } finally {
    await file.close();
  }
}

/** Adds a bundle's objects to the repository, and resolves to its refs. It moves none. */
export async function readBundle(git: Git, path: string): Promise<BundleContent['refs']> {
  const file = await open(path);
  try {
    const { header, objects } = await readHeader(file);
    // Git goes on from where this leaves off.
    await file.read(Buffer.alloc(header.length), 0, header.length, null);
    const args =
      objects < UNPACK_LIMIT ? ['unpack-objects', '-q'] : ['index-pack', '--stdin', '--fix-thin'];
    await git.run(args, { input: file.fd });
    const refs = [...header.toString().matchAll(/^([0-9a-f]+) (.+)$/gm)];
    return new Map(refs.map(([, object = '', name = '']) => [name, object]));
  } finally {
    await file.close();
  }
}

async function readHeader(file: FileHandle): Promise<{ header: Buffer; objects: number }> {
  for (let size = HEADER_STEP_BYTES; ; size *= 2) {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(size), 0, size, 0);
    const end = buffer.indexOf('\n\n') + 2;
    if (end > 1 && end + PACK_HEADER_BYTES <= bytesRead)
      return { header: buffer.subarray(0, end), objects: buffer.readUInt32BE(end + 8) };
    if (bytesRead < size) throw new Error('A bundle of commits is cut short.');
  }
}
