import type { SyntaxNode } from 'unbash';

import { isComputed, quoted, written, type Arg, type Command } from './command.js';
import { nestedIn, type Nested } from './nested.js';
import { optionTableOf } from './option-table.js';
import { leadingOperands, readOptions } from './options.js';
import { directoryAfter, pathArguments } from './paths.js';
import { programNamed } from './programs.js';
import { subshell, type Scope } from './scope.js';
import { respell } from './spellings.js';

type Visit = (node: SyntaxNode, scope: Scope) => void;

/** These run their command in the calling shell, where a `cd` lasts. */
const SAME_SHELL = new Set(['eval', 'command', 'builtin', 'source', '.']);
const ASSIGNMENT = /^([a-z_]\w*)=/i;

/** Records the command that `words` make, and all that it runs in its turn. */
export function run(words: readonly Arg[], scope: Scope, visit: Visit): void {
  const [name, ...args] = words;
  if (!name) return;
  const { inventory, shell } = scope;
  const program = programNamed(name.text);
  const reading = readOptions(program, args);
  respell(program, reading, args);
  const { flags, operands } = reading;
  let { directory } = shell;
  for (const { name, value } of flags) {
    if (name !== 'chdir' || !value) continue;
    inventory.addPaths([value], directory);
    directory = directoryAfter(directory, value);
  }
  const { via, input, writes } = scope;
  const command: Command = {
    program,
    args,
    flags,
    operands,
    via,
    input,
    writes,
    directory,
    code: null,
    doubt: null,
  };
  command.doubt = doubtAbout(name, command);
  inventory.addCommand(command);
  inventory.addPaths(pathArguments(command), directory);

  const nested = nestedIn(command, reading);
  if (reading.program.interprets && !nested.some((one) => 'words' in one)) {
    const { rest } = reading;
    const files = rest.filter(
      (arg) => !nested.some((one) => 'script' in one && one.script === arg),
    );
    for (const file of files) operands.push(file);
    inventory.addPaths(files, directory);
  }
  for (const one of nested) {
    const inner = SAME_SHELL.has(program)
      ? scope
      : subshell(scope, one.elsewhere ? null : directory);
    inventory.deeper(() => runNested(one, command, { ...inner, via: command }, visit));
  }
  changeShell(command, scope, visit);
  callFunction(name, command, scope, visit);
}

function doubtAbout(name: Arg, { program, flags, operands }: Command): string | null {
  if (isComputed(name) || name.isGlob) return 'the name of a program is computed';
  const hasSubcommands = optionTableOf(program).program.leads && program !== 'chmod';
  const [leading] = hasSubcommands ? leadingOperands(operands).slice(-1) : [];
  if (leading && leading.after === undefined && (isComputed(leading) || leading.isGlob)) {
    return `the subcommand of ${quoted(program)} is computed`;
  }
  const setsAlias =
    program === 'git' && flags.some(({ value }) => value?.text.startsWith('alias.'));
  return setsAlias ? 'it defines a git alias, which can stand for any command' : null;
}

function runNested(nested: Nested, command: Command, scope: Scope, visit: Visit): void {
  const { inventory } = scope;
  if ('foreign' in nested) {
    command.code = nested.foreign;
  } else if ('words' in nested) {
    for (const { text } of nested.words) inventory.spend(text.length + 1);
    const start = nested.words.findIndex(({ text }) => !ASSIGNMENT.test(text));
    if (start < 0) return;
    for (const word of nested.words.slice(0, start)) assign(word, scope);
    run(nested.words.slice(start), scope, visit);
  } else {
    const { script, parameters = scope.parameters } = nested;
    command.code = script;
    if (isComputed(script)) {
      command.doubt ??= `the script that ${quoted(command.program)} runs is computed`;
    }
    const input = script === scope.input ? null : scope.input;
    visit(inventory.parse(script.text), { ...scope, parameters, input });
  }
}

function assign(word: Arg, { variables, inventory, shell }: Scope): void {
  const equals = word.text.indexOf('=');
  const value = { ...word, text: word.text.slice(equals + 1) };
  variables.set(word.text.slice(0, equals), value);
  inventory.addPaths([value], shell.directory);
}

/** The built-in commands that change what later ones mean. */
function changeShell(command: Command, scope: Scope, visit: Visit): void {
  const { program, operands } = command;
  const { shell, functions, inventory } = scope;
  if (program === 'cd' || program === 'pushd' || program === 'popd') {
    const target = operands[0] ?? written(program === 'cd' ? '~' : '-');
    shell.directory = directoryAfter(shell.directory, target);
  } else if (program === 'alias') {
    for (const { text } of operands.filter(({ text }) => text.includes('='))) {
      const equals = text.indexOf('=');
      const body = inventory.parse(`${text.slice(equals + 1)} "$@"`);
      functions.set(text.slice(0, equals), body);
      inventory.deeper(() => visit(body, { ...subshell(scope), via: command }));
    }
  }
}

/** A body is read where it is defined, and again at each call, with that call's words and input. */
function callFunction(name: Arg, call: Command, scope: Scope, visit: Visit): void {
  const { functions, inventory } = scope;
  const body = functions.get(name.text);
  if (!body) return;
  // A function that calls itself is read once.
  functions.delete(name.text);
  inventory.spend(body.end - body.pos);
  inventory.deeper(() => visit(body, { ...scope, via: call, parameters: [name, ...call.args] }));
  functions.set(name.text, body);
}
