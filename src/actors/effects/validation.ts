import type { Hearing, Objection, TaskOutput } from '../../domain/cluster/tasks.js';
import { must } from '../../domain/collections.js';
import type { PlanFact } from '../../domain/facts.js';
import { excerptOf } from '../../domain/output.js';
import { fillingsOf } from '../../domain/placeholders.js';
import { validationName, type Validation } from '../../domain/settings/schema.js';
import { isExpectedToFail } from '../../domain/validations.js';
import type { Failure } from '../../domain/work.js';
import type { CommandRun } from '../../services/shell/shell.js';
import { SetupFailed, type Workspace } from '../../services/workspace/workspace.js';
import type { Workbench } from '../workbench.js';
import type { Task, Workshop } from '../workshop.js';
import { pathsFor } from './command-paths.js';
import { runFunction, type FunctionCall } from './function-run.js';

export type ValidationResult = TaskOutput<'validation'>;

interface Sitting {
  workspace: Workspace;
  signal: AbortSignal;
  record: (fact: PlanFact) => void;
}

/** Runs validations until a required one fails. The others come last, since they decide nothing. */
export async function validate(
  shop: Workbench,
  hearings: readonly Hearing[],
  { workspace, signal, record }: Sitting,
): Promise<ValidationResult> {
  const green: string[] = [];
  for (const [at, hearing] of hearings.entries()) {
    const { stage, changes, about, tolerated } = hearing;
    for (const validation of hearing.validations.toSorted((a, b) => +b.required - +a.required)) {
      const runOnce = await runnerOf(shop, validation, { workspace, changes, about, signal });
      if (!runOnce) continue;
      const run = await runWithRetries(shop, validation, runOnce, { stage, record, signal });
      if (isExpectedToFail(validation) && tolerated?.includes(validationName(validation))) {
        if (run.exitCode === 0) green.push(validationName(validation));
      } else if (run.exitCode !== 0 && validation.required) {
        return { objection: { ...objectionOf(shop, validation, run), hearing: at }, green };
      }
    }
  }
  return { objection: null, green };
}

/** Validates a commit in a workspace of its own, once a core is free. */
export async function validateCommit(
  shop: Workshop,
  signal: AbortSignal,
  commit: string,
  hearings: readonly Hearing[],
): Promise<ValidationResult> {
  return hearings.some(isDue)
    ? shop.perform('validation', holdHearings, { commit, hearings }, signal)
    : { objection: null, green: [] };
}

const isDue = ({ validations }: Hearing): boolean => validations.length > 0;

export const holdHearings: Task<'validation'> = (shop, signal, { commit, hearings }) => {
  const record = (fact: PlanFact): void => shop.writer.write(fact);
  const emptyCaches = hearings.some((hearing) => isDue(hearing) && hearing.stage === 'final');
  return shop
    .inWorkspace(commit, { signal, emptyCaches }, async (workspace) => {
      const freeCore = await shop.takeCore(workspace, signal);
      return validate(shop, hearings, { workspace, signal, record }).finally(freeCore);
    })
    .catch((error: unknown) => ({ objection: objectionToSetup(shop, error, signal), green: [] }));
};

/** A change to a manifest can break the set-up, and is then judged like any other bad change. */
export function objectionToSetup(shop: Workbench, error: unknown, signal: AbortSignal): Objection {
  if (!(error instanceof SetupFailed) || signal.aborted) throw error;
  const failure = failureOf(shop, 'validation', 'workspace.setup failed', error.run);
  return { name: 'workspace.setup', output: error.run.output, failure };
}

export function failureOf(
  { writer }: Workbench,
  kind: Failure['kind'],
  message: string,
  { output }: CommandRun,
): Failure {
  return { kind, message, excerpt: excerptOf(output), log: writer.keepLog(output) };
}

export function endOf({ exitCode }: CommandRun, timeoutSeconds: number): string {
  return exitCode === null
    ? `timed out after ${timeoutSeconds} s`
    : `failed with exit code ${exitCode}`;
}

function objectionOf(shop: Workbench, validation: Validation, run: CommandRun): Objection {
  const name = validationName(validation);
  const hasNoCode = validation.run === undefined && run.exitCode !== null;
  const message = `\`${name}\` ${hasNoCode ? 'failed' : endOf(run, validation.timeout_seconds)}`;
  return { name, output: run.output, failure: failureOf(shop, 'validation', message, run) };
}

/** Null for one that has no path to judge. */
async function runnerOf(
  shop: Workbench,
  validation: Validation,
  call: FunctionCall,
): Promise<(() => Promise<CommandRun>) | null> {
  const { run: command, timeout_seconds: timeoutSeconds } = validation;
  const { workspace, changes, about, signal } = call;
  if (command === undefined)
    return () =>
      runFunction(shop, 'validations', must(validation.function), { ...call, timeoutSeconds });
  const paths = await pathsFor(command, workspace, changes);
  if (fillingsOf(command, paths).length === 0) return null;
  const job = { place: shop.placeIn(workspace, about), paths, signal, timeoutSeconds };
  return () => shop.run(command, job);
}

async function runWithRetries(
  shop: Workbench,
  validation: Validation,
  runOnce: () => Promise<CommandRun>,
  { stage, record, signal }: Pick<Hearing, 'stage'> & Omit<Sitting, 'workspace'>,
): Promise<CommandRun> {
  const name = validationName(validation);
  const { required } = validation;
  for (let retry = 0; ; retry++) {
    const run = await runOnce();
    const { exitCode: exit_code, durationMs: duration_ms } = run;
    // Thousands of passes say nothing that is worth storing.
    const isRoutine = (stage === 'leaf' || stage === 'goal') && exit_code === 0;
    const log = isRoutine ? null : shop.writer.keepLog(run.output);
    const data = { name, stage, required, retry, exit_code, duration_ms, log };
    record({ type: 'VALIDATION_RAN', data });
    signal.throwIfAborted();
    if (exit_code === 0 || retry === validation.retries) return run;
  }
}
