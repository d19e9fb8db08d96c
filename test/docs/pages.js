// The pages that users read, taken apart.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { parsers } from 'prettier/plugins/markdown';
import { parse } from 'unbash';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const within = (node) => [node, ...(node.children ?? []).flatMap(within)];

/** As GitHub makes them: a repeated heading gets a number. */
function anchorsOf(headings) {
  const slugs = headings.map((heading) =>
    within(heading)
      .map(({ value = '' }) => value.toLowerCase())
      .join('')
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

export async function pageOf(path, text = readFileSync(join(ROOT, path), 'utf8')) {
  const nodes = within(await parsers.markdown.parse(text, {}));
  const all = (...types) =>
    nodes
      .filter(({ type }) => types.includes(type))
      .map((node) => ({ ...node, where: `${path}:${node.position.start.line}` }));
  return {
    path,
    blocks: all('code').map(({ lang, value, where }) => ({ lang, text: value, where })),
    spans: all('inlineCode').map(({ value, where }) => ({ text: value, where })),
    links: all('link', 'image', 'definition').map(({ url, where }) => ({ url, where })),
    anchors: anchorsOf(all('heading')),
  };
}

const manual = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));

export const PAGES = await Promise.all(
  ['README.md', 'examples/README.md', 'visualizations/README.md']
    .concat(manual.map((name) => `docs/${name}`))
    .map((path) => pageOf(path)),
);

/** The commands of a script, without the comments around them. */
export function commandsIn(script) {
  const { commands, errors = [] } = parse(script);
  if (errors.length > 0) throw new Error(`${errors[0].message}, in: ${script}`);
  return commands.map(({ pos, end }) => script.slice(pos, end));
}

/**
 * What a reader takes from a block. That is a `command`, with the `output` that a `console` block
 * shows for it; a `file`, whose `path` is a comment on its first line; or else the `block` as it is.
 */
function exhibitsIn(block) {
  const { lang, text, where } = block;
  const path = /^(?:#|\/\/) (\.cleveragents\/\S+)\n/.exec(text)?.[1];
  if (path) return [{ ...block, kind: 'file', path }];
  const commands = (script, output) =>
    commandsIn(script).map((line) => ({ kind: 'command', text: line, output, where }));
  if (lang === 'sh') return commands(text);
  if (lang !== 'console') return [{ ...block, kind: 'block' }];
  return text
    .split(/^\$ /m)
    .filter(Boolean)
    .flatMap((part) => commands(.../^((?:\\\n|.)*)\n?([^]*)/.exec(part).slice(1)));
}

export const exhibitsOf = (page) => page.blocks.flatMap(exhibitsIn);

/** Matches what is like a sample, but for ids, numbers, padding, and anything in place of `…`. */
export function shapeOf(sample) {
  const parts = /(…)|\b((?=[a-f]*\d)[\da-f]{6,})\b|(\d+)|( +)|[^\w\n]/g;
  const source = sample.trim().replace(parts, (text, gap, id, number, spaces) => {
    if (gap) return '[^]*?';
    if (id) return '[\\da-f]+';
    return number ? '\\d+' : spaces ? ' +' : `\\${text}`;
  });
  return new RegExp(`^${source}$`, 'm');
}
