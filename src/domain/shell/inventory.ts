import { parse, type SyntaxNode } from 'unbash';

import type { Arg, Command } from './command.js';
import {
  MAX_COMMANDS,
  MAX_EXPANDED_CHARS,
  MAX_NESTING_LEVELS,
  MAX_OPENERS,
  PastLimit,
} from './limits.js';
import { pathFrom, pathsIn } from './paths.js';

const OPENER = /[$<>](?:\\\n)*\(|<<(?!<)/g;

/** What has been found in a line so far, kept within the limits. */
export class Inventory {
  readonly commands: Command[] = [];
  readonly paths = new Set<string>();
  flaw: string | null = null;
  private chars = 0;
  private levels = 0;

  parse(script: string): SyntaxNode {
    this.spend(script.length);
    if ((script.match(OPENER)?.length ?? 0) <= MAX_OPENERS) return parse(script);
    throw new PastLimit(`it has more than ${MAX_OPENERS} substitutions and here-documents`);
  }

  addCommand(command: Command): void {
    if (this.commands.push(command) <= MAX_COMMANDS) return;
    throw new PastLimit(`it runs more than ${MAX_COMMANDS} commands`);
  }

  addPaths(args: readonly Arg[], directory: string | null): void {
    for (const arg of args) {
      this.spend(directory?.length ?? 0);
      for (const path of pathsIn(arg)) this.paths.add(pathFrom(directory, path));
    }
  }

  /** The commands that `read` adds. */
  during(read: () => void): Command[] {
    const start = this.commands.length;
    read();
    return this.commands.slice(start);
  }

  spend(chars: number): void {
    this.chars += chars;
    if (this.chars <= MAX_EXPANDED_CHARS) return;
    throw new PastLimit(`it expands to more than ${MAX_EXPANDED_CHARS} characters`);
  }

  deeper(read: () => void): void {
    if (++this.levels > MAX_NESTING_LEVELS) {
      throw new PastLimit(`it is nested more than ${MAX_NESTING_LEVELS} levels deep`);
    }
    read();
    this.levels--;
  }
}
