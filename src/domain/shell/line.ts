import { messageOf } from '../problem.js';
import { written, type Command } from './command.js';
import { Inventory } from './inventory.js';
import { MAX_LINE_CHARS, PastLimit } from './limits.js';
import { visit } from './walk.js';

export interface ShellLine {
  /** Every simple command that the line can run. A wrapper comes before what it runs. */
  readonly commands: readonly Command[];
  /** What may name a file. `~` is the home folder; wildcards and `..` are as written. */
  readonly paths: string[];
  /** Why the line cannot be understood, as a clause: "it has a syntax error". */
  readonly doubt: string | null;
  /** The doubt, if it is about the text and not about one command. Commands may then be missing. */
  readonly flaw: string | null;
}

/** Never throws, and runs nothing. */
export function readLine(text: string): ShellLine {
  const inventory = new Inventory();
  try {
    if (text.length > MAX_LINE_CHARS) {
      throw new PastLimit(`it is longer than ${MAX_LINE_CHARS} characters`);
    }
    if (text.includes('\0')) inventory.flaw = 'it holds a NUL character';
    visit(inventory.parse(text), {
      inventory,
      variables: new Map([['IFS', written(' ')]]),
      functions: new Map(),
      shell: { directory: '' },
      parameters: null,
      via: null,
      input: null,
      writes: [],
    });
  } catch (error) {
    // The parser can run out of stack, and a line that was not read must not pass for harmless.
    inventory.flaw =
      error instanceof PastLimit ? error.message : `reading it failed (${messageOf(error)})`;
  }
  const { commands, paths, flaw } = inventory;
  const doubt = flaw ?? commands.find((command) => command.doubt)?.doubt ?? null;
  return { commands, paths: [...paths], doubt, flaw };
}
