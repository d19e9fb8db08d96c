import type { SyntaxNode } from 'unbash';

import { joined, type Arg, type Command } from './command.js';
import type { Inventory } from './inventory.js';
import { BREAK } from './words.js';

/** What a command takes over from the text around it. */
export interface Scope {
  readonly inventory: Inventory;
  readonly variables: Map<string, Arg>;
  /** The bodies of functions and aliases. */
  readonly functions: Map<string, SyntaxNode>;
  /** Shared by the commands of one shell, so that a `cd` moves those after it. */
  readonly shell: { directory: string | null };
  /** `$0`, `$1` and so on, where a call or `sh -c` gives them. */
  readonly parameters: readonly Arg[] | null;
  readonly via: Command | null;
  readonly input: Arg | null;
  readonly writes: readonly string[];
}

export function subshell(scope: Scope, directory = scope.shell.directory): Scope {
  return { ...scope, shell: { directory } };
}

export function valueIn({ variables, parameters }: Scope, name: string): Arg | undefined {
  if (name === '@' || name === '*') {
    return parameters ? joined(parameters.slice(1), BREAK) : undefined;
  }
  return /^\d+$/.test(name) ? parameters?.[Number(name)] : variables.get(name);
}
