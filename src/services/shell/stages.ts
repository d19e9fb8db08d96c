import { MAX_ARGUMENT_BYTES } from './oversize.js';
import { RunningStage } from './running-stage.js';
import type { StagedJob, StageKeeper } from './shell.js';

/** A stage that serves one command costs more than it saves, so a first command gets none. */
const RUNS_BEFORE_FIRST = 1;
/** A command that spoils its stage is likely to be followed by more of its kind. */
const RUNS_AFTER_SPOILED = 16;

/** The commands that could share one stage. */
interface Kind {
  runsWithout: number;
  idle?: RunningStage;
}

/** The stages that one place keeps from command to command. */
export class Stages implements StageKeeper {
  readonly #kinds = new Map<string, Kind>();
  /** Those that show the place as it is mounted now. */
  readonly #standing = new Set<RunningStage>();

  async run(
    script: string,
    job: StagedJob,
    onOutput: (data: Buffer) => void,
  ): Promise<number | null | undefined> {
    // Node refuses a zero byte, which a shell would drop from its input and go on. It also tells
    // what is too long from a command that has failed.
    const text = [script, ...Object.values(job.variables)].join();
    if (text.includes('\0') || Buffer.byteLength(text) >= MAX_ARGUMENT_BYTES) return undefined;
    const kind = this.#kindOf(job);
    if (kind.runsWithout > 0) {
      kind.runsWithout -= 1;
      return undefined;
    }
    const running = await this.#take(kind, job);
    const exitCode = await running?.run(script, job, onOutput);
    if (!running?.isUntouched) kind.runsWithout = RUNS_AFTER_SPOILED;
    else if (this.#standing.has(running)) kind.idle ??= running;
    if (running && running !== kind.idle) await this.#close(running);
    return exitCode;
  }

  /** Ends them. A stage holds on to the place's mounts, so this comes before those change. */
  async clear(): Promise<void> {
    const idle = [...this.#kinds.values()].flatMap((kind) => takeIdle(kind) ?? []);
    this.#standing.clear();
    await Promise.all(idle.map((running) => running.close()));
  }

  #kindOf({ stage, place, yields = false }: StagedJob): Kind {
    const key = JSON.stringify([stage.words, place.launcher, place.env, yields]);
    const kind = this.#kinds.get(key) ?? { runsWithout: RUNS_BEFORE_FIRST };
    this.#kinds.set(key, kind);
    return kind;
  }

  async #take(kind: Kind, job: StagedJob): Promise<RunningStage | null> {
    const kept = takeIdle(kind);
    if (kept?.isCurrent) return kept;
    if (kept) await this.#close(kept);
    if (!(await job.stage.works())) return null;
    const running = new RunningStage(job);
    this.#standing.add(running);
    await running.start(job.signal);
    if (running.isCurrent) return running;
    await this.#close(running);
    return null;
  }

  #close(running: RunningStage): Promise<void> {
    this.#standing.delete(running);
    return running.close();
  }
}

function takeIdle(kind: Kind): RunningStage | undefined {
  const { idle } = kind;
  kind.idle = undefined;
  return idle;
}
