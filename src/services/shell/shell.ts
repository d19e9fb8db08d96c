import type { Paths } from '../../domain/work.js';

/** Where a command runs. */
export interface Place {
  path: string;
  env: NodeJS.ProcessEnv;
  /** Words that go before a command, to give it its view of the place. */
  launcher: readonly string[];
}

export interface CommandJob {
  place: Place;
  /** What the placeholders stand for. */
  paths: Paths;
  signal: AbortSignal;
  timeoutSeconds?: number;
  /** It gives way to other work when the cores are busy. */
  yields?: boolean;
}

export interface CommandRun {
  /** Null when it was stopped or timed out. */
  exitCode: number | null;
  /** Standard output and error as one. The middle of a long output is left out. */
  output: string;
  durationMs: number;
}

/** Runs the user's commands. */
export interface Shell {
  /** Resolves once the command, and every process that it started, has ended. */
  run(command: string, job: CommandJob): Promise<CommandRun>;
  /** For a command that answers on standard output. `output` then has standard error alone. */
  ask(command: string, job: Omit<CommandJob, 'paths'>): Promise<CommandRun & { answer: string }>;
  /**
   * Rejects with a Problem if the command cannot even start. Nothing of it is run. With
   * `mayBeMade`, a program that is named by its path need not exist yet.
   */
  check(command: string, place: Place, mayBeMade?: boolean): Promise<void>;
}
