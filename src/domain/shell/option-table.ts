import { must } from '../collections.js';
import { PROGRAMS, type Program } from './programs.js';

export interface Option {
  readonly names: readonly string[];
  readonly takesValue: boolean;
}

/** A program with its options by spelling, and its subcommands that have an entry. */
export interface OptionTable {
  readonly program: Program;
  readonly options: ReadonlyMap<string, Option>;
  readonly subcommands: Map<string, OptionTable>;
}

const ROOT = tableFor({});
const UNKNOWN = tableFor({});

export function optionTableOf(program: string): OptionTable {
  if (ROOT.subcommands.size === 0) fill();
  return ROOT.subcommands.get(program) ?? UNKNOWN;
}

/** The option that `spelling` names or, if it is long, the one that it abbreviates. */
export function optionIn(table: OptionTable, spelling: string, isLong: boolean): Option | null {
  const exact = table.options.get(spelling);
  if (!isLong || (exact && spelling.length > 1)) return exact ?? null;
  for (const [name, option] of table.options) {
    if (name.length > 1 && name.startsWith(spelling)) return option;
  }
  return exact ?? null;
}

function fill(): void {
  // In sorted order a program comes before its subcommands.
  for (const key of [...PROGRAMS.keys()].sort()) {
    let table = ROOT;
    const words = key.split(' ');
    for (const [at, word] of words.entries()) {
      const program = PROGRAMS.get(words.slice(0, at + 1).join(' ')) ?? {};
      if (!table.subcommands.has(word)) table.subcommands.set(word, tableFor(program, table));
      table = must(table.subcommands.get(word));
    }
  }
}

function tableFor(program: Program, parent?: OptionTable): OptionTable {
  const options = new Map<string, Option>();
  for (const entry of program.options?.match(/\S+/g) ?? []) {
    const spellings = entry.replace('=', '').split('|');
    const option = { names: must(spellings.at(-1)).split('+'), takesValue: entry.endsWith('=') };
    for (const spelling of spellings) if (!spelling.includes('+')) options.set(spelling, option);
  }
  for (const [spelling, option] of parent?.options ?? []) {
    if (!options.has(spelling)) options.set(spelling, option);
  }
  return { program, options, subcommands: new Map() };
}
