// A generated TypeScript repository, whose files import each other as those of a real one do:
// mostly from their own folder, less often from their package, and sometimes from an earlier package.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { posix } from 'node:path';

import { git, startRepository } from '../../examples/case.js';
import { seeded } from './random.js';

const FILES_PER_FOLDER = 20;
const FILES_PER_AREA = 200;
const FILES_PER_PACKAGE = 2000;
const REACHES = [FILES_PER_FOLDER, FILES_PER_FOLDER, FILES_PER_AREA, FILES_PER_PACKAGE, Infinity];

/** Every file has a line for it to change. */
export const SED_SCRIPT = 's/^var /let /';

function pathOf(n) {
  const [pack, area, folder] = [FILES_PER_PACKAGE, FILES_PER_AREA, FILES_PER_FOLDER].map((size) =>
    Math.floor(n / size),
  );
  return `packages/p${pack}/area${area % 10}/part${folder % 10}/unit${n}.ts`;
}

export const pathsOf = (count) => Array.from({ length: count }, (_, n) => pathOf(n));

export function makeMonorepo(folder, count) {
  const random = seeded(1);
  makeRepository(
    folder,
    pathsOf(count).map((path, n) => [path, sourceOf(n, random)]),
  );
}

/** A repository of these paths and texts, packed as a clone is, and checked out. */
export function makeRepository(folder, files) {
  mkdirSync(folder);
  const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const input = [
    `commit refs/heads/main\ncommitter demo <demo@example.invalid> 0 +0000\n${data('Generated')}`,
    ...files.map(([path, text]) => `M 100644 inline ${path}\n${data(text)}`),
  ].join('');
  startRepository(folder);
  execFileSync('git', ['fast-import', '--quiet'], { cwd: folder, input });
  git(folder, 'reset', '--quiet', '--hard');
}

function sourceOf(n, random) {
  const below = (reach) => n - 1 - Math.floor(random() * (n % reach));
  const needs = [...new Set(REACHES.filter((reach) => n % reach > 0).map(below))];
  const specifier = (other) =>
    posix.relative(posix.dirname(pathOf(n)), pathOf(other)).replace(/^(?!\.)/, './');
  const imports = needs.map(
    (other) => `import { total${other} } from '${specifier(other).replace(/ts$/, 'js')}';\n`,
  );
  return `import { format } from 'node:util';
${imports.join('')}
export interface Order${n} {
  id: string;
  amounts: number[];
  note?: string;
}

var calls = 0;

/** The sum of an order's amounts, with what the units before this one add. */
export function total${n}(order: Order${n}): number {
  calls += 1;
  const own = order.amounts.filter((amount) => amount > 0).reduce((sum, one) => sum + one, 0);
  return ${['own', ...needs.map((other) => `total${other}(order)`)].join(' + ')};
}

export class Ledger${n} {
  readonly #orders = new Map<string, Order${n}>();

  add(order: Order${n}): void {
    if (this.#orders.has(order.id)) throw new Error(format('%s is there already', order.id));
    this.#orders.set(order.id, order);
  }

  describe(): string[] {
    return [...this.#orders.values()].map(
      (order) => \`\${order.id}: \${total${n}(order)} after \${calls} calls \${order.note ?? ''}\`,
    );
  }
}
`;
}
