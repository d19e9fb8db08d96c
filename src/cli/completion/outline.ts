import { packageFile } from '../../domain/product.js';
import type { NameKind } from '../../reader.js';

/**
 * The command tree as plain data. The build writes it to this file, since loading the commands
 * themselves would be felt at each Tab.
 */
export const OUTLINE_FILE = packageFile('dist/cli/completion/outline.json');

export interface Candidate {
  word: string;
  description?: string;
}

/** What an argument or an option's value can be. With none of these, it is free text. */
export interface Values {
  choices?: Candidate[];
  source?: NameKind | 'files';
}

export interface OptionOutline extends Candidate {
  /** Absent for a flag. */
  value?: Values;
}

export interface CommandOutline extends Candidate {
  commands: CommandOutline[];
  options: OptionOutline[];
  args: (Values & { repeats: boolean })[];
}
