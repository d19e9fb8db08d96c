import { written, type Arg } from './command.js';
import type { Reading } from './options.js';

/** Programs that can say one thing in ways that a table of options cannot list. */
const RESPELLINGS = new Map<string, (reading: Reading, args: readonly Arg[]) => void>([
  ['chmod', respellMode],
  ['git', respellGit],
  ['kill', respellSignal],
  ['npm', respellInstall],
  ['docker', respellObject],
]);

/** Rewrites `reading` in the one spelling that rules and lines are compared in. */
export function respell(program: string, reading: Reading, args: readonly Arg[]): void {
  RESPELLINGS.get(program)?.(reading, args);
}

/** `0777` and `a+rwx` are `777`. `-x` is a mode, and no option. */
function respellMode(reading: Reading, args: readonly Arg[]): void {
  const dashed = args.find(({ text }) => /^-[rwxXst][\w,+=-]*$/.test(text));
  if (dashed) {
    reading.flags = reading.flags.filter(({ name }) => name.length > 1);
    reading.operands = [dashed, ...reading.operands.filter((operand) => operand !== dashed)];
  }
  const [mode] = reading.operands;
  if (!mode) return;
  reading.operands[0] = {
    ...mode,
    text: octal(mode.text) ?? mode.text.replace(/^0+(?=\d{3})/, ''),
  };
}

/** The number for a symbolic mode, if it leaves none of the nine bits as it was. */
function octal(mode: string): string | undefined {
  let [fromNone, fromAll] = [0, 0o777];
  for (const clause of mode.split(',')) {
    const [, who = '', operator, what = ''] = /^([ugoa]*)([-+=])([rwx]*)$/.exec(clause) ?? [];
    if (!operator) return undefined;
    const mask = bitsOf(who || 'a', { u: 0o700, g: 0o070, o: 0o007, a: 0o777 });
    const bits = mask & bitsOf(what, { r: 0o444, w: 0o222, x: 0o111 });
    const apply = (old: number): number =>
      operator === '-' ? old & ~bits : (operator === '=' ? old & ~mask : old) | bits;
    [fromNone, fromAll] = [apply(fromNone), apply(fromAll)];
  }
  return fromNone === fromAll ? fromNone.toString(8).padStart(3, '0') : undefined;
}

function bitsOf(letters: string, bits: Record<string, number>): number {
  return [...letters].reduce((all, letter) => all | (bits[letter] ?? 0), 0);
}

/** `-C` names a folder only before the subcommand: in `git grep -C 3` it does not. */
function respellGit(reading: Reading, args: readonly Arg[]): void {
  const subcommand = args.findIndex((arg) => arg === reading.operands[0]);
  const before = subcommand < 0 ? args : args.slice(0, subcommand);
  let folders = before.filter(({ text }) => text.startsWith('-C')).length;
  reading.flags = reading.flags.map((flag) =>
    flag.name === 'chdir' && folders-- <= 0 ? { ...flag, name: 'C' } : flag,
  );
  respellRefspecs(reading);
}

/** `git push origin +main` forces, and `:main` deletes. */
function respellRefspecs({ flags, operands }: Reading): void {
  if (operands[0]?.text !== 'push') return;
  for (const [at, operand] of operands.entries()) {
    if (!/^[+:]./.test(operand.text)) continue;
    flags.push({ name: operand.text.startsWith('+') ? 'force' : 'delete', value: null });
    operands[at] = { ...operand, text: operand.text.slice(1) };
  }
}

/** `-9`, `-KILL` and `-s SIGKILL` are one. */
function respellSignal(reading: Reading): void {
  reading.flags = reading.flags.map((flag) =>
    /^(9|(SIG)?KILL)$/i.test(flag.value?.text ?? flag.name)
      ? { name: 'signal', value: written('KILL') }
      : flag,
  );
}

function respellInstall({ operands }: Reading): void {
  const [first] = operands;
  if (first && /^(i|add)$/.test(first.text)) operands[0] = { ...first, text: 'install' };
}

/** `docker container rm` is `docker rm`, and `docker image push` is `docker push`. */
function respellObject({ operands }: Reading): void {
  const words = `${operands[0]?.text} ${operands[1]?.text}`;
  if (/^(container (rm|kill|stop)|image (push|pull|build))$/.test(words)) operands.shift();
}
