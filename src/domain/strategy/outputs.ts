import { posix } from 'node:path';

import { Problem } from '../problem.js';
import type { PathTest } from '../scope.js';
import type { Product } from '../work.js';

/** What the patterns of `scope.outputs` make of each file. */
export function productsFor(files: readonly string[], patterns: readonly string[]): Product[] {
  if (patterns.length === 0) return [];
  return files.map((input) => {
    const { dir, base, name, ext } = posix.parse(input);
    const parts = new Map(
      Object.entries({ file: input, dir: dir || '.', name: base, stem: name, ext: ext.slice(1) }),
    );
    const fill = (pattern: string): string =>
      pattern.replace(/\{([^{}]*)\}/g, (word, key: string) => {
        const part = parts.get(key);
        if (part !== undefined) return part;
        const hint = 'A pattern may use {dir}, {stem}, {ext}, {name}, {file} and *.';
        throw new Problem(
          'bad_input',
          `The output "${pattern}" has an unknown part, ${word}.`,
          hint,
        );
      });
    const where = (pattern: string): string => `The output "${pattern}"`;
    return { input, outputs: patterns.map((pattern) => insidePath(fill(pattern), where(pattern))) };
  });
}

/** `path` as git spells it. `what` names it in the error. */
export function insidePath(path: string, what: string): string {
  const normal = posix.normalize(path);
  const names = normal.split('/');
  const isOutside = ['', '.', '..'].includes(String(names[0])) || path.includes('\0');
  if (!isOutside && !names.some((name) => name.toLowerCase() === '.git')) return normal;
  const hint = 'Give a path from the top of the repository, such as src/lib.rs.';
  throw new Problem('bad_input', `${what} is not a path inside the repository.`, hint);
}

export interface Claim {
  /** How an error names the owner. */
  owner: string;
  paths: readonly string[];
}

/** Refuses an output that two leaves would write, or that none may. */
export function checkOwners(claims: readonly Claim[], isProtected: PathTest, hint: string): void {
  const owners = new Map<string, Claim>();
  const refuse = (path: string, first: Claim | undefined, second: Claim): void => {
    if (!first || first === second) return;
    const message = `${path} has two owners: ${first.owner} and ${second.owner}.`;
    throw new Problem('bad_input', message, hint);
  };
  for (const claim of claims) {
    for (const path of claim.paths) {
      if (isProtected(path)) {
        const message = `${path} is an output of ${claim.owner}, and is protected.`;
        throw new Problem('bad_input', message, 'Check the outputs and --protect.');
      }
      refuse(path, owners.get(path), claim);
      owners.set(path, claim);
    }
  }
  for (const [path, claim] of owners) {
    for (const { index } of path.matchAll(/\//g)) {
      refuse(path, owners.get(path.slice(0, index + 1)), claim);
    }
  }
}
