import { digestOf } from '../digest.js';
import { tellingLineOf } from '../output.js';
import { clip } from '../wording.js';
import { claimsOf, type Failure, type Leaf } from '../work.js';

/** Past this many causes, further failures are told apart by their kind alone. */
const MAX_CAUSES = 200;
const MAX_OWN_PATHS = 50;
/** A worker or a validation without a name goes by its whole command. */
const MAX_NAME_CHARS = 60;
const MAX_ERROR_CHARS = 200;

/** What differs between two instances of one error. Codes such as TS2304 stay. */
const PARTICULARS: [RegExp, string][] = [
  [/(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’)/g, '…'],
  [/\S+(?= is not (?:defined|a function|a constructor|iterable))/g, '…'],
  [/[^\s(:,]*(?:\/|\.[a-z]{1,4}(?=[:(]\d))[^\s(:,)]*/gi, '…'],
  [/\b(?:0x[\da-f]+|(?=[a-f]*\d)[\da-f]{7,}|(?=[a-z_]*\d)\w{16,}|\d+(?:\.\d+)?(?:m?s)?)\b/gi, '…'],
  [/…(?:[\s:,()]*…\)?)+/g, '…'],
];

/** Leaves that failed alike. */
export interface Cause {
  id: string;
  /** The error, without what is particular to one leaf. */
  summary: string;
  leaves: Set<string>;
}

/** A plan's failed leaves by cause. It is kept up as they fail, since every report needs it. */
export class Causes {
  readonly #byId = new Map<string, Cause>();
  readonly #ofLeaf = new Map<string, Cause>();

  /** The most frequent first. */
  get all(): Cause[] {
    return [...this.#byId.values()].sort((a, b) => b.leaves.size - a.leaves.size);
  }

  find(id: string): Cause | undefined {
    return this.#byId.get(id.toLowerCase());
  }

  of(leafId: string): Cause | undefined {
    return this.#ofLeaf.get(leafId);
  }

  add(leaf: Leaf, failure: Failure): void {
    const own = causeNamed(summaryOf(leaf, failure));
    const fits = this.#byId.has(own.id) || this.#byId.size < MAX_CAUSES;
    const fresh = fits ? own : causeNamed(`other failures of the kind "${failure.kind}"`);
    const cause = this.#byId.get(fresh.id) ?? fresh;
    cause.leaves.add(leaf.id);
    this.#byId.set(cause.id, cause);
    this.#ofLeaf.set(leaf.id, cause);
  }

  remove(leafId: string): void {
    const cause = this.#ofLeaf.get(leafId);
    this.#ofLeaf.delete(leafId);
    if (cause?.leaves.delete(leafId) && cause.leaves.size === 0) this.#byId.delete(cause.id);
  }
}

/** The id follows from the error alone, so it holds through a retry, and in a follow-up plan. */
function causeNamed(summary: string): Cause {
  const id = `cause-${digestOf(summary, 6)}`;
  return { id, summary, leaves: new Set() };
}

function summaryOf(leaf: Leaf, { kind, message, excerpt }: Failure): string {
  const [first = ''] = message.replace(/`[^`]*`/, shortName).split('\n');
  // The message of a scope or an invariant goes on, after a colon, with the places.
  if (kind === 'scope' || kind === 'invariant') return first.replace(/: .*/, '');
  // A provider or the system states its error there, as a command does in its output.
  const [, what = '', told = ''] = /^((?:`[^`]*`)?.*?)(?:: (.*))?$/s.exec(first) ?? [];
  const error = generalised(leaf, excerpt ? tellingLineOf(excerpt) : told);
  const stated = clip(withoutPathsOf(leaf, excerpt ? first : what), MAX_ERROR_CHARS);
  // Some runners exit with the number of tests that failed.
  return /\p{L}/u.test(error) ? `${stated.replace(/ with exit code \d+$/, '')}: ${error}` : stated;
}

function shortName(quoted: string): string {
  return `\`${clip(quoted.slice(1, -1).replace(/\s+/g, ' '), MAX_NAME_CHARS)}\``;
}

function generalised(leaf: Leaf, line: string): string {
  return PARTICULARS.reduce(
    (text, [pattern, mask]) => text.replace(pattern, mask),
    withoutPathsOf(leaf, clip(line, MAX_ERROR_CHARS)),
  )
    .replace(/\s+/g, ' ')
    .replace(/^[\s…:()-]+(?=\p{L})/u, '');
}

function withoutPathsOf(leaf: Leaf, text: string): string {
  const paths = [...leaf.files.slice(0, MAX_OWN_PATHS), ...claimsOf(leaf).slice(0, MAX_OWN_PATHS)];
  const names = paths.map((path) => path.slice(path.lastIndexOf('/') + 1));
  // A name without an extension, such as `test`, may as well be a word of the error.
  return [...paths, ...names]
    .filter((path) => /[./]/.test(path))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, path) => rest.replaceAll(path, '…'), text);
}
