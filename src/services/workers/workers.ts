import type { CommandWorker } from '../../domain/settings/workers.js';
import type { CommandJob, CommandRun, EnclosedPlace, Shell } from '../shell/shell.js';

/** What changes a leaf's files. It only edits the workspace; the attempt judges what it did. */
export interface Worker {
  /** What reports call it. */
  name: string;
  /** Rejects with a Problem if it cannot work at all, before any leaf starts. */
  check(place: EnclosedPlace, mayBeMade: boolean): Promise<void>;
  run(job: CommandJob): Promise<CommandRun>;
}

export type WorkerFactory = (settings: CommandWorker) => Worker;

export function commandWorkers(shell: Shell): WorkerFactory {
  return ({ run: command }) => ({
    name: command,
    check: (place, mayBeMade) => shell.check(command, place, mayBeMade),
    // The merge queue runs one step at a time. Behind many workers, it would end long after them.
    run: (job) => shell.run(command, { ...job, yields: true }),
  });
}
