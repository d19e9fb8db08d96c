import { posix } from 'node:path';

import { forEachChild, parse, type Command, type Word } from 'unbash';

type Node = Parameters<typeof forEachChild>[0];

/** The quotes around a spot in a script. In a `literal` here-document nothing is expanded. */
export type Quoting = 'bare' | 'double' | 'single' | 'ansi' | 'heredoc' | 'literal';

const QUOTING_INSIDE: Partial<Record<Node['type'], Quoting>> = {
  DoubleQuoted: 'double',
  LocaleString: 'double',
  SingleQuoted: 'single',
  AnsiCQuoted: 'ansi',
  CommandExpansion: 'bare',
  ProcessSubstitution: 'bare',
};

/** The quotes around `marker` for each shell that reads it, the outermost first. */
export function quotingsOf(marker: string, script: string): Quoting[] {
  let quoting: Quoting = 'bare';
  let inner: Quoting[] = [];
  const visit = (node: Node, around: Quoting): void => {
    const inside = quotingInside(node) ?? around;
    if ('text' in node && node.text.includes(marker)) quoting = inside;
    const nested = node.type === 'Command' ? nestedScript(node) : undefined;
    if (nested?.includes(marker)) inner = quotingsOf(marker, nested);
    forEachChild(node, (child) => visit(child, inside));
  };
  visit(parse(script), 'bare');
  return [quoting, ...inner];
}

function quotingInside(node: Node): Quoting | undefined {
  if (node.type !== 'HereDoc') return QUOTING_INSIDE[node.type];
  return node.delimiter?.quoted ? 'literal' : 'heredoc';
}

/** The script that a command hands to `eval` or to a shell, as in `timeout 9 sh -c SCRIPT`. */
function nestedScript({ name, args }: Command): string | undefined {
  const words = [name, ...args].flatMap((word) => (word?.type === 'Word' ? [word.value] : []));
  if (words[0] === 'eval') return words.slice(1).join(' ');
  const shell = words.findIndex((word) => /^(a|ba|da|k|z)?sh$/.test(posix.basename(word)));
  if (shell < 0) return undefined;
  // Options end at the first operand. After a script's name, they are that script's.
  const rest = words.slice(shell + 1);
  const isOption = (word: string, at: number): boolean =>
    /^[-+]/.test(word) || /^[-+][a-z]*o$/i.test(rest[at - 1] ?? '');
  const operand = rest.findIndex((word, at) => !isOption(word, at));
  const takesScript = rest.slice(0, operand).some((word) => /^-[a-z]*c[a-z]*$/.test(word));
  return takesScript ? rest[operand] : undefined;
}

/** The program that a script is sure to start with, if its text alone tells. */
export function firstProgram(script: string): string | undefined {
  let node: Node | undefined = parse(script).commands[0]?.command;
  while (node?.type === 'AndOr' || node?.type === 'Pipeline') {
    if (node.type === 'AndOr' && node.operators.includes('||')) return undefined;
    node = node.commands[0];
  }
  if (node?.type !== 'Command') return undefined;
  const setsPath = node.prefix.some((part) => part.type === 'Assignment' && part.name === 'PATH');
  return node.name && isPlain(node.name) && !setsPath ? node.name.value : undefined;
}

function isPlain({ text }: Word): boolean {
  return !/[$`~*?[{]/.test(text);
}
