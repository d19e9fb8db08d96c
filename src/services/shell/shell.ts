import type { Readable } from 'node:stream';

import type { Paths } from '../../domain/work.js';

/** Where a command runs. */
export interface Place {
  path: string;
  env: NodeJS.ProcessEnv;
  /** Words that go before a command, to give it its view of the place. */
  launcher: readonly string[];
  /** Without them, the sandbox of each command is built from nothing. */
  stages?: StageKeeper;
}

/** What one command needs of the world. */
export interface Visit extends Pick<Place, 'path' | 'env'> {
  /** Real paths, besides `path`, that the product has made for it. */
  readable: readonly string[];
  writable: readonly string[];
  /** It gets the network, whatever the settings say. */
  network: boolean;
}

/** The way into a sandbox, for one command. */
export interface Entry {
  /** They go between the place's launcher and the command. */
  words: readonly string[];
  env: NodeJS.ProcessEnv;
  /** Shell code that runs inside, before the command. */
  prelude: string;
  /** What the sandbox may have to do with a failure, and which settings would change that. */
  explain: (command: string, output: string) => string[];
  leave?: () => Promise<void>;
  /** A quicker way than `words` to the same sandbox, in a place that runs many commands. */
  stage?: Stage;
  /** Runs a script in a VM, in place of all the above. Resolves to null if it was stopped. */
  carry?: (
    script: string,
    job: Pick<CommandJob, 'signal' | 'timeoutSeconds'> & Pick<StagedJob, 'variables'>,
    onOutput: (data: Buffer) => void,
  ) => Promise<number | null>;
}

/** The costly part of a sandbox, which commands can use one after another. */
export interface Stage {
  /** They lead into the stage. */
  words: readonly string[];
  /** They lead from there into one command's sandbox, and start its process 1. */
  onward: readonly string[];
  /** Whether this system allows a sandbox inside another. */
  works(): Promise<boolean>;
  /** Takes what `words` have printed, before any command has run. Without a watch, none may. */
  watch(printed: string): Promise<StageWatch | undefined>;
}

export interface StageWatch {
  /** Whether it still shows what a new one would. */
  isCurrent(): boolean;
  /** Whether no command has left anything in it. */
  isUntouched(): boolean;
}

export interface StagedJob extends Pick<CommandJob, 'signal' | 'yields'> {
  stage: Stage;
  place: Place;
  /** They go over the place's environment. One without a value is taken out. */
  variables: NodeJS.ProcessEnv;
}

/** Keeps the stages of one place from command to command. */
export interface StageKeeper {
  /** Resolves to the exit code, to null if it was stopped, or to undefined if no stage has run it. */
  run(
    script: string,
    job: StagedJob,
    onOutput: (data: Buffer) => void,
  ): Promise<number | null | undefined>;
}

export type Enclosure = (visit: Visit) => Promise<Entry>;

/** No command runs in a bare `Place`, so that none can miss the sandbox by an oversight. */
export interface EnclosedPlace extends Place {
  enclosure: Enclosure;
  /** The product's own. Unlike those of `env`, they all reach the command. */
  variables?: NodeJS.ProcessEnv;
}

export interface CommandPaths extends Paths {
  /** The folder beside the workspace that holds the originals. */
  lent?: string;
}

export interface CommandJob {
  place: EnclosedPlace;
  /** What the placeholders stand for. */
  paths: CommandPaths;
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

/** Both ends of a conversation with a command. */
export interface Talk {
  /** Goes to its standard input. */
  input: Readable;
  /** Gets its standard output. */
  onAnswer: (data: Buffer) => void;
}

export interface TalkJob
  extends Omit<CommandJob, 'paths'>, Pick<Visit, 'readable' | 'writable' | 'network'> {
  talk: Talk;
}

/**
 * Runs the user's commands.
 * @experimental
 */
export interface Shell {
  /** Resolves once the command, and every process that it started, has ended. */
  run(command: string, job: CommandJob): Promise<CommandRun>;
  /** Like `run`, but nothing in the line is a placeholder. */
  runLine(line: string, job: Omit<CommandJob, 'paths'>): Promise<CommandRun>;
  /** Like `runLine`, for a program that is talked to. `output` has standard error alone. */
  converse(line: string, job: TalkJob): Promise<CommandRun>;
  /** For a command that answers on standard output. `output` then has standard error alone. */
  ask(command: string, job: Omit<CommandJob, 'paths'>): Promise<CommandRun & { answer: string }>;
  /**
   * Rejects with a Problem if the command cannot even start. Nothing of it is run. With
   * `mayBeMade`, a program that is named by its path need not exist yet.
   */
  check(
    command: string,
    place: EnclosedPlace,
    mayBeMade?: boolean,
    signal?: AbortSignal,
  ): Promise<void>;
}
