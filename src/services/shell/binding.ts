import { must } from '../../domain/collections.js';
import { fillingsOf, PLACEHOLDER, usesPaths, type Placeholder } from '../../domain/placeholders.js';
import { Problem } from '../../domain/problem.js';
import { singleQuote } from '../../domain/wording.js';
import type { Paths } from '../../domain/work.js';
import { quotingsOf, type Quoting } from './syntax.js';

export interface Invocation {
  script: string;
  /** The paths. The script only refers to them, so that no name is ever read as code. */
  variables: Record<string, string>;
}

/** What closes each kind of quotes, and what opens it again. */
const BREAKS: Partial<Record<Quoting, [string, string]>> = {
  bare: ['', ''],
  double: ['"', '"'],
  single: ["'", "'"],
  ansi: ["'", "$'"],
};

/** A plan has a few commands, and runs each for thousands of leaves. */
const KNOWN_QUOTINGS = new Map<string, Quoting[][]>();
const MAX_KNOWN_COMMANDS = 100;

/** The runs that `command` needs for `paths`. */
export function bindPaths(command: string, paths: Paths): Invocation[] {
  const quotings = usesPaths(command) ? knownQuotings(command) : [];
  return fillingsOf(command, paths).map((filling) => {
    const variables: Record<string, string> = {};
    let [placeholders, names] = [0, 0];
    const refer = (value: string): string => {
      const name = `CLEVERAGENTS_PATH_${++names}`;
      variables[name] = value;
      return `\${${name}}`;
    };
    const script = command.replace(PLACEHOLDER, (_, name: Placeholder) => {
      const [outer, ...inner] = must(quotings[placeholders++]);
      // A shell inside gets its script as text, so for that one the paths are quoted.
      const values = inner.reduceRight(
        (words, quoting) => [splice(words.map(singleQuote), quoting)],
        must(filling[name]).map((path) => (path.startsWith('-') ? `./${path}` : path)),
      );
      const references = values.map(refer);
      if (outer === 'heredoc') return references.join(' ');
      return splice(
        references.map((reference) => `"${reference}"`),
        must(outer),
      );
    });
    return { script, variables };
  });
}

function knownQuotings(command: string): Quoting[][] {
  const quotings = KNOWN_QUOTINGS.get(command) ?? placeholderQuotings(command);
  if (KNOWN_QUOTINGS.size >= MAX_KNOWN_COMMANDS) KNOWN_QUOTINGS.clear();
  KNOWN_QUOTINGS.set(command, quotings);
  return quotings;
}

function placeholderQuotings(command: string): Quoting[][] {
  const markers: string[] = [];
  const marked = command.replace(PLACEHOLDER, () => {
    markers.push(`\uE000${markers.length}\uE001`);
    return must(markers.at(-1));
  });
  return markers.map((marker) => quotingsOf(marker, marked));
}

/** Steps out of the quotes around it, so that each word is an argument of its own. */
function splice(words: readonly string[], quoting: Quoting): string {
  const breaks = BREAKS[quoting];
  if (breaks) return breaks[0] + words.join(' ') + breaks[1];
  throw new Problem(
    'bad_input',
    'A path cannot be put safely into this here-document.',
    "Pass {file} as an argument, as in: python3 - {file} <<'END'",
  );
}
