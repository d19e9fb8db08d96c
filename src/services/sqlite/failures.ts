import { basename, dirname } from 'node:path';

import { FREE_SPACE, isDiskFull, messageOf, newerRelease, Problem } from '../../domain/problem.js';
import { isFull } from '../machine/disk.js';
import type { Layout } from './layout.js';

// The driver gives many errors no result code, so these are SQLite's own words for the codes.
const CORRUPT =
  /(database disk image is malformed|file is not a database|malformed database schema|unsupported file format)/;
const FULL = /database or disk is full/;
const CANNOT_WRITE = /(disk I\/O error|unable to open database file)/;

/** The file is not as it was written. The message says how. */
export class Damaged extends Error {}

/** A later release has written the file, or a part of it. */
export class TooNew extends Error {}

export function isCorruption(error: unknown): boolean {
  return CORRUPT.test(messageOf(error));
}

export function isLocked(error: unknown): boolean {
  return messageOf(error).includes('database is locked');
}

/** Whether the fault is in what the file holds, and not in what it lies on. */
export function isUnreadable(error: unknown): boolean {
  return error instanceof Damaged || error instanceof TooNew || isCorruption(error);
}

export function problemWith(path: string, layout: Layout, error: unknown): Problem {
  if (error instanceof Problem) return error;
  const { noun, comfort, remains = comfort } = layout;
  const problem = (what: string, hint: string): Problem =>
    new Problem('journal_failed', `The ${noun} ${path} ${what}.`, hint);
  if (error instanceof TooNew) return newerRelease(path, noun);
  if (isUnreadable(error))
    return problem(
      `is damaged: ${messageOf(error)}`,
      `It is left as it is. Put back a backup of the files ${basename(path)}*, or move them all elsewhere to start anew.\n${remains}`,
    );
  if (isLocked(error))
    return problem(
      'is locked by another process',
      `Let that one go on if it is stopped, or end it, and try again. ${comfort}`,
    );
  return lacksSpace(path, error)
    ? problem('cannot be written: no space left on device', FREE_SPACE)
    : problem(`failed: ${messageOf(error)}`, `Check the disk and permissions there. ${comfort}`);
}

/** SQLite names a full disk only where it meets one in a plain write. */
function lacksSpace(path: string, error: unknown): boolean {
  const message = messageOf(error);
  if (FULL.test(message) || isDiskFull(error)) return true;
  return CANNOT_WRITE.test(message) && isFull(dirname(path));
}
