import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readFileSync,
  readSync,
  writeFileSync,
} from 'node:fs';

import { must } from '../../domain/collections.js';
import { Refusal } from './define.js';
import type { Spot } from './location.js';

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

const MAX_REWRITTEN_MIB = 8;
const CHUNK_BYTES = 64 * 1024;
/** Git also takes a file for binary if it finds a zero byte among this many. */
const SNIFFED_BYTES = 8000;

type File = Pick<Spot, 'path' | 'file'>;

/** To open a named pipe in the usual way would wait for its other end. */
function open({ path, file }: File, flags: number): number {
  const descriptor = openSync(file, flags | O_NOFOLLOW | O_NONBLOCK);
  const stats = fstatSync(descriptor);
  if (stats.isFile()) return descriptor;
  closeSync(descriptor);
  const what = stats.isDirectory() ? 'a folder. Use file_list' : 'not a regular file';
  throw new Refusal(`${path || '.'} is ${what}.`);
}

function refuseBinary(path: string, start: Buffer, descriptor: number): void {
  if (!start.subarray(0, SNIFFED_BYTES).includes(0)) return;
  const { size } = fstatSync(descriptor);
  throw new Refusal(`${path} is a binary file of ${size} bytes. This tool is for text.`);
}

/** All the bytes of a text file. */
export function readWhole(file: File): Buffer {
  const descriptor = open(file, O_RDONLY);
  try {
    if (fstatSync(descriptor).size > MAX_REWRITTEN_MIB * 2 ** 20)
      throw new Refusal(`${file.path} is over ${MAX_REWRITTEN_MIB} MiB. Change it by shell_exec.`);
    const bytes = readFileSync(descriptor);
    refuseBinary(file.path, bytes, descriptor);
    return bytes;
  } finally {
    closeSync(descriptor);
  }
}

/** It writes in place, so the file keeps its mode. */
export function writeWhole(file: File, bytes: Buffer): void {
  const descriptor = open(file, O_WRONLY | O_CREAT | O_TRUNC);
  try {
    writeFileSync(descriptor, bytes);
  } finally {
    closeSync(descriptor);
  }
}

/** Shared, since each chunk is decoded before anything else can run. */
const chunk = Buffer.allocUnsafe(CHUNK_BYTES);

/** The lines of a text file, some at a time, without their endings, and each cut to `mostChars`. */
export function* linesOf(file: File, mostChars: number): Generator<string[]> {
  const descriptor = open(file, O_RDONLY);
  try {
    const decoder = new TextDecoder();
    let rest = '';
    for (let size, isFirst = true; (size = readSync(descriptor, chunk)) > 0; isFirst = false) {
      const bytes = chunk.subarray(0, size);
      if (isFirst) refuseBinary(file.path, bytes, descriptor);
      const lines = decoder.decode(bytes, { stream: true }).split('\n');
      lines[0] = rest.length < mostChars ? rest + must(lines[0]) : rest;
      rest = must(lines.pop());
      yield lines.map((line) =>
        (line.endsWith('\r') ? line.slice(0, -1) : line).slice(0, mostChars),
      );
    }
    rest += decoder.decode();
    if (rest) yield [rest.slice(0, mostChars)];
  } finally {
    closeSync(descriptor);
  }
}
