import type { Entry, Visit } from '../shell/shell.js';
import type { View } from './view.js';

/** What a mechanism leaves to be done for every command. */
interface Confinement extends Pick<Entry, 'words' | 'leave' | 'stage'> {
  /** Set once inside, over the command's other variables. */
  variables: Record<string, string>;
  /** A private folder for the product's own files. */
  scratch: string;
}

/** One system's way to hold a command to a view. */
export interface Mechanism {
  name: string;
  /** Files of the repository that git cannot do without, where this mechanism cannot hide them. */
  gitFiles: readonly string[];
  confine(view: View, visit: Visit): Promise<Confinement>;
}

/** Resolves to a mechanism that it has seen work, or rejects with a Problem that says why none does. */
export type FindMechanism = (env: NodeJS.ProcessEnv) => Promise<Mechanism>;
