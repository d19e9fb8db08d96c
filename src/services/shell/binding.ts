import { must } from '../../domain/collections.js';
import { PLACEHOLDER, placeholdersIn } from '../../domain/placeholders.js';
import { Problem } from '../../domain/problem.js';
import { singleQuote } from '../../domain/wording.js';
import { quotingsOf, type Quoting } from './syntax.js';

/** Longer lists are split over several runs, as `xargs` does, to fit what a system allows. */
const MAX_PATHS_PER_RUN = 1000;
const MAX_PATH_BYTES_PER_RUN = 64 * 1024;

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

/** The runs that `command` needs for `files`. With a placeholder and no file, there is none. */
export function bindPaths(command: string, files: readonly string[]): Invocation[] {
  const used = placeholdersIn(command);
  if (used.size === 0) return [{ script: command, variables: {} }];
  const quotings = placeholderQuotings(command);
  const paths = files.map((path) => (path.startsWith('-') ? `./${path}` : path));
  const runs = used.has('file')
    ? paths.map((file) => ({ file: [file], files: paths }))
    : splitList(paths).map((files) => ({ file: [], files }));

  return runs.map((run) => {
    const variables: Record<string, string> = {};
    let [placeholders, names] = [0, 0];
    const refer = (value: string): string => {
      const name = `CLEVERAGENTS_PATH_${++names}`;
      variables[name] = value;
      return `\${${name}}`;
    };
    const script = command.replace(PLACEHOLDER, (_, name: keyof typeof run) => {
      const [outer, ...inner] = must(quotings[placeholders++]);
      // A shell inside gets its script as text, so for that one the paths are quoted.
      const values = inner.reduceRight(
        (words, quoting) => [splice(words.map(singleQuote), quoting)],
        run[name],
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

function splitList(paths: readonly string[]): string[][] {
  const lists: string[][] = [];
  let bytes = Infinity;
  for (const path of paths) {
    if (bytes > MAX_PATH_BYTES_PER_RUN || lists.at(-1)?.length === MAX_PATHS_PER_RUN) {
      lists.push([]);
      bytes = 0;
    }
    must(lists.at(-1)).push(path);
    bytes += Buffer.byteLength(path);
  }
  return lists;
}
