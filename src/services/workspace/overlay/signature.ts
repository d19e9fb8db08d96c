import { lstatSync } from 'node:fs';

import { rawIn } from '../../machine/raw-paths.js';

/** How a file or a folder looked. Whatever is done to it at a later tick of the clock shows here. */
export interface Signature {
  ino: number;
  mode: number;
  size: number;
  mtimeMs: number;
  ctimeMs: number;
}

/** Undefined where it cannot tell, as on a disk that keeps whole seconds. */
export function signatureOf(root: string, path: string): Signature | undefined {
  try {
    const { ino, mode, size, mtimeMs, ctimeMs } = lstatSync(rawIn(root, path));
    return ctimeMs % 1000 === 0 ? undefined : { ino, mode, size, mtimeMs, ctimeMs };
  } catch {
    return undefined;
  }
}

export function isSameSignature(a: Signature | undefined, b: Signature | undefined): boolean {
  return (
    a !== undefined &&
    a.ino === b?.ino &&
    a.mode === b.mode &&
    a.size === b.size &&
    a.mtimeMs === b.mtimeMs &&
    a.ctimeMs === b.ctimeMs
  );
}
