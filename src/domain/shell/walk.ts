import {
  forEachChild,
  type Assignment,
  type Command as CommandNode,
  type Redirection,
  type SyntaxNode,
  type WordPart,
} from 'unbash';

import { unique } from '../collections.js';
import { joined, madeFrom, outputOf, written, type Arg } from './command.js';
import { pathFrom } from './paths.js';
import { printedBy } from './printing.js';
import { run } from './running.js';
import { subshell, valueIn, type Scope } from './scope.js';
import { BREAK, expandHereDoc, expandWhole, expandWord, type Expander } from './words.js';

/** Commands run in `/bin/sh`, which may not be Bash, and would then see other commands here. */
const SHELLS_DIFFER = 'shells differ on how to read it';

/** Adds every command under `node` to the scope's inventory. */
export function visit(node: SyntaxNode, scope: Scope): void {
  const { inventory, shell } = scope;
  switch (node.type) {
    case 'Script':
      if (node.errors?.[0]) inventory.flaw ??= `it has a syntax error (${node.errors[0].message})`;
      return visitChildren(node, scope);
    case 'Statement':
      return visit(node.command, node.background ? subshell(scope) : scope);
    case 'Command':
      return visitCommand(node, scope);
    case 'Pipeline':
      return visitPipeline(node.commands, scope);
    case 'Redirected':
      return visit(node.command, redirected(node.redirects, scope));
    case 'Function':
      visit(node.body, { ...subshell(scope), parameters: null });
      return void scope.functions.set(node.name.value, node.body);
    case 'Subshell':
    case 'Coproc':
    case 'CommandExpansion':
    case 'ArithmeticCommandExpansion':
      return inventory.deeper(() => visitChildren(node, subshell(scope)));
    case 'ProcessSubstitution': {
      const input = node.operator === '>' ? outputOf(scope.input?.from ?? []) : scope.input;
      return inventory.deeper(() => visitChildren(node, { ...subshell(scope), input }));
    }
    case 'For':
    case 'Select':
    case 'While':
    case 'ArithmeticFor': {
      const before = shell.directory;
      const commands = inventory.during(() => visitLoop(node, scope));
      // Each round starts where the last one ended.
      if (shell.directory !== before) for (const command of commands) command.directory = null;
      return;
    }
    case 'ArithmeticCommand':
      // To a POSIX shell, `((rm -r x))` is a command in two subshells.
      if (/^\s*[\w/.]+\s+-*[a-z]/i.test(node.body)) {
        inventory.deeper(() => visit(inventory.parse(node.body), subshell(scope)));
      }
      return visitChildren(node, scope);
    case 'TestUnary':
      return inventory.addPaths(expandWord(node.operand, expanderFor(scope)), shell.directory);
    case 'CompoundList':
    case 'ParameterExpansion':
      return inventory.deeper(() => visitChildren(node, scope));
    default:
      return visitChildren(node, scope);
  }
}

function visitChildren(node: SyntaxNode, scope: Scope): void {
  forEachChild(node, (child) => visit(child, scope));
}

function visitLoop(loop: SyntaxNode, scope: Scope): void {
  if (loop.type !== 'For' && loop.type !== 'Select') return visitChildren(loop, scope);
  const items = loop.wordlist?.flatMap((word) => expandWord(word, expanderFor(scope))) ?? [];
  scope.inventory.addPaths(items, scope.shell.directory);
  scope.variables.delete(loop.name.value);
  visit(loop.body, scope);
}

function visitPipeline(stages: readonly SyntaxNode[], scope: Scope): void {
  if (stages.length === 1) return stages.forEach((stage) => visit(stage, scope));
  let { input } = scope;
  for (const stage of stages) {
    const output = outputOfNode(stage, { ...subshell(scope), input });
    input = { ...output, from: unique([...(input?.from ?? []), ...output.from]) };
  }
}

/** Reads `node`, and returns what it prints. */
function outputOfNode(node: SyntaxNode, scope: Scope): Arg {
  const from = scope.inventory.during(() => visit(node, scope));
  const last = from.at(-1);
  const isAlone = last?.via === scope.via && (node.type === 'Command' || from.length === 1);
  const printed = isAlone ? printedBy(last) : null;
  return printed ? { ...printed, from: unique([...printed.from, ...from]) } : outputOf(from);
}

function expanderFor(scope: Scope): Expander {
  return {
    valueOf: (name) => valueIn(scope, name),
    substitute: (node) => outputOfNode(node, { ...scope, writes: [] }),
    spend: (chars) => scope.inventory.spend(chars),
  };
}

function visitCommand(node: CommandNode, scope: Scope): void {
  const expander = expanderFor(scope);
  const words = node.name ? expandWord(node.name, expander) : [];
  let followsBoth = false;
  for (const item of node.suffix) {
    if (item.type === 'Redirect') followsBoth ||= item.operator.startsWith('&');
    if (item.type === 'Assignment') words.push(assign(item, scope));
    if (item.type !== 'Word') continue;
    if (followsBoth || item.parts?.some(hasEscapedQuote)) {
      scope.inventory.flaw ??= SHELLS_DIFFER;
    }
    for (const word of expandWord(item, expander)) words.push(word);
  }
  for (const item of node.prefix) if (item.type === 'Assignment') assign(item, scope);
  if (node.redirects.length === 0) return run(words, scope, visit);
  run(words.length > 0 ? words : [written(':')], redirected(node.redirects, scope), visit);
}

function hasEscapedQuote({ type, text }: WordPart): boolean {
  return type === 'AnsiCQuoted' && text.slice(2, -1).includes("'");
}

/** Returns the assignment as an argument, which it is to `export` and `alias`. */
function assign({ name, index, value }: Assignment, scope: Scope): Arg {
  const expander = expanderFor(scope);
  if (index) visit(index, scope);
  const values =
    value.type === 'Word'
      ? [expandWhole(value, expander)]
      : value.elements.flatMap((word) => expandWord(word, expander));
  scope.variables.set(name, joined(values, BREAK));
  scope.inventory.addPaths(values, scope.shell.directory);
  return madeFrom(values, `${name}=${joined(values).text}`);
}

function redirected(redirects: readonly Redirection[], scope: Scope): Scope {
  const expander = expanderFor(scope);
  const { directory } = scope.shell;
  const writes = [...scope.writes];
  const inputs = scope.input ? [scope.input] : [];
  for (const redirect of redirects) {
    if (redirect.type !== 'Redirect' && !redirect.descriptor) inputs.length = 0;
    if (redirect.type === 'HereDoc') inputs.push(expandHereDoc(redirect, expander));
    if (redirect.type === 'HereDoc' || !redirect.target) continue;
    if (redirect.type === 'HereString') {
      inputs.push(expandWhole(redirect.target, expander));
      continue;
    }
    const { operator, target } = redirect;
    if (operator.endsWith('&') && /^\d*-?$/.test(target.value)) continue;
    const files = expandWord(target, expander);
    scope.inventory.addPaths(files, directory);
    if (operator !== '<') writes.push(...files.map(({ text }) => pathFrom(directory, text)));
    else if (target.text.startsWith('<(')) inputs.push(madeFrom(files, ''));
  }
  // Any of several inputs may be the one that is read, so all of them count.
  const input = inputs.length > 1 ? merged(inputs) : (inputs[0] ?? null);
  scope.inventory.spend(writes.length + (inputs.length > 1 ? (input?.text.length ?? 0) : 0));
  return { ...scope, input, writes };
}

function merged(inputs: readonly Arg[]): Arg {
  const from = inputs.flatMap((input) => input.from);
  return { ...joined([...inputs, outputOf([])], '\n'), from };
}
