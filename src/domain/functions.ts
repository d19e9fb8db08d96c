import { Problem } from './problem.js';
import type { Settings } from './settings/schema.js';

/** The workspace that one of a program's functions works in. */
export interface Workplace {
  /** The top of the repository, for `node:fs`. Never ask for its real path. */
  path: string;
  /** Runs a line of `/bin/sh` there, in the sandbox. The exit code is null if it was stopped. */
  exec(line: string): Promise<{ exitCode: number | null; output: string }>;
  /** It aborts on a time-out, a suspension or a cancel. The plan waits until the function has ended. */
  signal: AbortSignal;
}

/** What a worker or a validation is given. Its paths are from the top of the repository. */
export interface FunctionJob extends Workplace {
  files: string[];
  outputs: string[];
  goal: string;
  /** For a leaf: its task's prompt, and what corrections have said. */
  instructions: string[];
}

/** Changes the leaf's files. It fails by throwing. */
export type WorkerFunction = (job: FunctionJob) => unknown;

/** It fails by returning false, or by throwing with the reason. */
export type ValidationFunction = (job: FunctionJob) => boolean | void | Promise<boolean | void>;

/** A tool for the models and the outside agents of leaves. They see it as `own__NAME`. */
export interface ToolFunction {
  description: string;
  /** A JSON Schema of type `object`. The arguments of a call are checked against it. */
  input?: Record<string, unknown>;
  /** What the gate takes it for. Without one, `destructive`. */
  effect?: 'read_only' | 'additive' | 'destructive';
  /** Its result goes to the model as text or JSON. So does the message of what it throws. */
  run(input: Record<string, unknown>, place: Workplace): unknown;
}

/** A program's own functions. Plans are stored, and so name them: `{ function: 'NAME' }`. */
export interface Functions {
  workers?: Record<string, WorkerFunction>;
  validations?: Record<string, ValidationFunction>;
  tools?: Record<string, ToolFunction>;
}

export type FunctionKind = 'workers' | 'validations';

export function functionsIn({ workers, validations }: Settings): [FunctionKind, string][] {
  const namesOf = (kind: FunctionKind, list: object[]): [FunctionKind, string][] =>
    list.flatMap((one) =>
      'function' in one && one.function ? [[kind, one.function as string]] : [],
    );
  return [...namesOf('workers', workers), ...namesOf('validations', validations)];
}

export function functionOf(
  functions: Functions,
  kind: FunctionKind,
  name: string,
): WorkerFunction | ValidationFunction {
  const known = functions[kind] ?? {};
  const found = Object.hasOwn(known, name) ? known[name] : undefined;
  if (typeof found === 'function') return found;
  throw new Problem(
    'bad_input',
    `The plan needs the function "${name}", which this process does not have.`,
    `Run it from a program that has it: createRuntime({ ${kind}: { ${name} } })`,
  );
}

export function checkFunctions(functions: Functions, settings: Settings): void {
  for (const [kind, name] of functionsIn(settings)) functionOf(functions, kind, name);
}
