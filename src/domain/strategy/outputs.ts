import { posix } from 'node:path';

import { must, pushTo, unique } from '../collections.js';
import { Problem } from '../problem.js';
import { matchOutputs, type PathTest } from '../scope.js';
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

/** Finds the claims on a path, at a cost that does not grow with their number. */
export class Owners<Owner extends Claim> {
  /** Each path or pattern, by what it spells out before its first `*`. */
  readonly #byStart = new Map<string, { owner: Owner; matches: PathTest }[]>();

  constructor(claims: readonly Owner[]) {
    for (const owner of claims) {
      for (const path of owner.paths) {
        const matches = isPattern(path) ? matchOutputs([path]) : () => false;
        pushTo(this.#byStart, must(path.split('*', 1)[0]), {
          owner,
          matches: (other) => other === path || matches(other),
        });
      }
    }
  }

  of(path: string): Owner[] {
    const owners: Owner[] = [];
    for (let length = 0; length <= path.length; length++) {
      for (const { owner, matches } of this.#byStart.get(path.slice(0, length)) ?? []) {
        if (matches(path)) owners.push(owner);
      }
    }
    return owners;
  }
}

const isPattern = (path: string): boolean => path.includes('*') || path.endsWith('/');

/** Refuses an output that two leaves would write, or that none may. */
export function checkOwners<Owner extends Claim>(
  claims: readonly Owner[],
  isProtected: PathTest,
  hint: string,
): Owners<Owner> {
  const owners = new Owners(claims);
  for (const claim of claims) {
    for (const path of claim.paths) {
      if (isProtected(path)) {
        const message = `${path} is an output of ${claim.owner}, and is protected.`;
        throw new Problem('bad_input', message, 'Check the outputs and --protect.');
      }
      const [first, second] = unique(owners.of(path));
      if (!first || !second) continue;
      const message = `${path} has two owners: ${first.owner} and ${second.owner}.`;
      throw new Problem('bad_input', message, hint);
    }
  }
  return owners;
}
