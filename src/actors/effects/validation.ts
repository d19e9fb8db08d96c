import type { FactOf, PlanFact } from '../../domain/facts.js';
import { excerptOf } from '../../domain/output.js';
import { fillingsOf } from '../../domain/placeholders.js';
import { validationName, type Validation } from '../../domain/settings/schema.js';
import type { Failure, Leaf } from '../../domain/work.js';
import type { CommandJob, CommandRun } from '../../services/shell/shell.js';
import { SetupFailed, type Workspace } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';
import { pathsFor, type BasedPaths } from './command-paths.js';

/** Validations, and what they are to judge. */
export interface Hearing {
  stage: FactOf<'VALIDATION_RAN'>['data']['stage'];
  validations: readonly Validation[];
  changes: readonly BasedPaths[];
  about?: { leaf?: Leaf; group?: string | null };
  /** Validations whose failure is expected, and so objects to nothing. */
  tolerates?: (validation: Validation) => boolean;
}

export interface Objection {
  /** The name of the validation that failed. */
  name: string;
  output: string;
  failure: Failure;
  hearing?: Hearing;
}

export interface Findings {
  objection: Objection | null;
  /** The tolerated validations that passed. */
  green: string[];
}

interface Sitting {
  workspace: Workspace;
  signal: AbortSignal;
  record: (fact: PlanFact) => void;
}

/** Runs validations until a required one fails. The others come last, since they decide nothing. */
export async function validate(
  shop: Workshop,
  hearings: readonly Hearing[],
  { workspace, signal, record }: Sitting,
): Promise<Findings> {
  const green: string[] = [];
  for (const hearing of hearings) {
    const { stage, changes, about, tolerates } = hearing;
    for (const validation of hearing.validations.toSorted((a, b) => +b.required - +a.required)) {
      const paths = await pathsFor(validation.run, workspace, changes);
      if (fillingsOf(validation.run, paths).length === 0) continue;
      const job = { place: shop.placeIn(workspace, about), paths, signal };
      const run = await runWithRetries(shop, validation, job, { stage, record });
      if (tolerates?.(validation)) {
        if (run.exitCode === 0) green.push(validationName(validation));
      } else if (run.exitCode !== 0 && validation.required) {
        return { objection: { ...objectionOf(shop, validation, run), hearing }, green };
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
): Promise<Findings> {
  const due = hearings.filter(({ validations }) => validations.length > 0);
  if (due.length === 0) return { objection: null, green: [] };
  const record = (fact: PlanFact): void => shop.writer.write(fact);
  const emptyCaches = due.some(({ stage }) => stage === 'final');
  return shop
    .inWorkspace(commit, { signal, emptyCaches }, async (workspace) => {
      const freeCore = await shop.services.cores.take(signal);
      return validate(shop, due, { workspace, signal, record }).finally(freeCore);
    })
    .catch((error: unknown) => ({ objection: objectionToSetup(shop, error, signal), green: [] }));
}

/** A change to a manifest can break the set-up, and is then judged like any other bad change. */
export function objectionToSetup(shop: Workshop, error: unknown, signal: AbortSignal): Objection {
  if (!(error instanceof SetupFailed) || signal.aborted) throw error;
  const failure = failureOf(shop, 'validation', 'workspace.setup failed', error.run);
  return { name: 'workspace.setup', output: error.run.output, failure };
}

export function failureOf(
  { writer }: Workshop,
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

function objectionOf(shop: Workshop, validation: Validation, run: CommandRun): Objection {
  const name = validationName(validation);
  const message = `\`${name}\` ${endOf(run, validation.timeout_seconds)}`;
  return { name, output: run.output, failure: failureOf(shop, 'validation', message, run) };
}

async function runWithRetries(
  shop: Workshop,
  validation: Validation,
  job: CommandJob,
  { stage, record }: Pick<Hearing, 'stage'> & Pick<Sitting, 'record'>,
): Promise<CommandRun> {
  const name = validationName(validation);
  const { required, timeout_seconds: timeoutSeconds } = validation;
  for (let retry = 0; ; retry++) {
    const run = await shop.run(validation.run, { ...job, timeoutSeconds });
    const { exitCode: exit_code, durationMs: duration_ms } = run;
    // Thousands of passes say nothing that is worth storing.
    const isRoutine = (stage === 'leaf' || stage === 'goal') && exit_code === 0;
    const log = isRoutine ? null : shop.writer.keepLog(run.output);
    const data = { name, stage, required, retry, exit_code, duration_ms, log };
    record({ type: 'VALIDATION_RAN', data });
    job.signal.throwIfAborted();
    if (exit_code === 0 || retry === validation.retries) return run;
  }
}
