import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';

import { singleQuote } from '../../domain/wording.js';
import { MarkedOutput } from './marked-output.js';
import { runInGroup } from './process-group.js';
import type { Stage, StagedJob, StageWatch } from './shell.js';

const READY = '\nready\n';
/** Room for the line that `FIRST_PROCESS` writes. */
const KEPT_REPORT_CHARACTERS = 100;

/**
 * Process 1 of a command's sandbox. Once it has gone, the kernel has ended all the rest. If the
 * script leaves processes, they are due their grace: it then reports the exit code on descriptor 6,
 * lets go of the output, and waits for the host to end the stage.
 */
const FIRST_PROCESS = `exec 2>/dev/null
(exec sh -c "$2" sh 2>&1 6>&-); code=$?
if kill -s 0 -- -1; then echo "$1 $code" >&6; exec >&-; read _ <&6; fi
exit $code`;

/** Opened anew for each command, since flags such as O_NONBLOCK would stay on a shared descriptor. */
const OPEN_OUTPUT = 'exec 5>/proc/self/fd/1';

/**
 * A shell that waits in a stage, and starts one command after another, each in a sandbox of its own
 * from which the shell cannot be seen. It is itself a command in a process group, so whatever has to
 * be stopped is stopped with the whole stage, in the usual way.
 */
export class RunningStage {
  readonly #stage: Stage;
  readonly #input = new PassThrough();
  readonly #stop = new AbortController();
  readonly #ended: Promise<number | null>;
  #watch: StageWatch | undefined;
  #hasEnded = false;
  #onOutput: (data: Buffer) => void = () => undefined;
  #onReport: (text: string) => void = () => undefined;
  #onEnd: () => void = () => undefined;

  constructor({ stage, place, yields }: StagedJob) {
    this.#stage = stage;
    const talk = { input: this.#input, onAnswer: (data: Buffer) => this.#onOutput(data) };
    const launcher = [...place.launcher, ...stage.words];
    const job = { place: { ...place, launcher }, yields, talk, signal: this.#stop.signal };
    this.#ended = runInGroup('exec /bin/sh', job, (data) => this.#onReport(data.toString()))
      // The command will then be started without a stage, and fail with the same error.
      .catch(() => null)
      .finally(() => {
        this.#hasEnded = true;
        this.#onEnd();
      });
  }

  /** Whether a command would find in it all that it would in a new one. */
  get isCurrent(): boolean {
    return this.#isOpen && this.#watch?.isCurrent() === true;
  }

  /** Whether the commands so far have left nothing in it. */
  get isUntouched(): boolean {
    return this.#isOpen && this.#watch?.isUntouched() === true;
  }

  get #isOpen(): boolean {
    return !this.#hasEnded && !this.#stop.signal.aborted;
  }

  /** Resolves once it can take a command, or has ended. */
  async start(signal: AbortSignal): Promise<void> {
    const words = [...this.#stage.onward, 'sh', '-c', FIRST_PROCESS, 'sh'].map(singleQuote);
    let printed = '';
    await this.#send(
      `enter() { exec ${words.join(' ')} "$@" </dev/null >&5 2>&5 5>&-; }
      exec 6>&2 2>/dev/null; ${OPEN_OUTPUT}; printf '${READY}' >&6`,
      signal,
      (done) => {
        this.#onReport = (text) => {
          if ((printed += text).endsWith(READY)) done();
        };
      },
    );
    if (this.#isOpen) this.#watch = await this.#stage.watch(printed);
  }

  /** Resolves once all of the script's processes have ended, and to null if `signal` stopped it. */
  async run(
    script: string,
    { variables, signal }: StagedJob,
    onOutput: (data: Buffer) => void,
  ): Promise<number | null> {
    // The command can read the second, and so never learns how to say that it has gone.
    const [gone, lingering] = [randomUUID(), randomUUID()];
    const output = new MarkedOutput(gone, onOutput);
    let [exitCode, report] = [undefined as number | undefined, ''];
    await this.#send(
      `(${assignments(variables)} enter ${lingering} ${singleQuote(script)})
      code=$?; ${OPEN_OUTPUT}; printf '${output.format}' $code`,
      signal,
      (done) => {
        this.#onOutput = (data) => {
          const code = output.add(data);
          if (code === undefined || !this.#isOpen) return;
          exitCode = code;
          done();
        };
        this.#onReport = (text) => {
          report = (report + text).slice(-KEPT_REPORT_CHARACTERS);
          const [, code] = new RegExp(`${lingering} (\\d+)\\n`).exec(report) ?? [];
          if (code === undefined || !this.#isOpen) return;
          exitCode = Number(code);
          this.#stop.abort();
        };
      },
    );
    output.flush();
    this.#onOutput = this.#onReport = () => undefined;
    return exitCode ?? this.#ended;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#ended;
  }

  /** Waits until `listen` has heard the answer, or the stage has ended. `signal` ends the stage. */
  async #send(
    lines: string,
    signal: AbortSignal,
    listen: (done: () => void) => void,
  ): Promise<void> {
    if (signal.aborted || this.#hasEnded) return this.close();
    const stop = (): void => this.#stop.abort();
    signal.addEventListener('abort', stop);
    await new Promise<void>((done) => {
      this.#onEnd = done;
      listen(done);
      this.#input.write(`${lines}\n`);
    });
    signal.removeEventListener('abort', stop);
  }
}

function assignments(variables: NodeJS.ProcessEnv): string {
  return Object.entries(variables)
    .map(([name, value]) =>
      value === undefined ? `unset ${name};` : `export ${name}=${singleQuote(value)};`,
    )
    .join('');
}
