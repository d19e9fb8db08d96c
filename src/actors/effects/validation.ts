import type { FactOf, PlanFact } from '../../domain/facts.js';
import { excerptOf } from '../../domain/output.js';
import { validationName, type Validation } from '../../domain/settings/schema.js';
import type { Failure } from '../../domain/work.js';
import type { CommandJob, CommandRun } from '../../services/shell/shell.js';
import { SetupFailed } from '../../services/workspace/workspace.js';
import type { Workshop } from '../workshop.js';

type Stage = FactOf<'VALIDATION_RAN'>['data']['stage'];

export interface ValidationJob extends CommandJob {
  stage: Stage;
  record: (fact: PlanFact) => void;
}

export interface Objection {
  /** The name of the validation that failed. */
  name: string;
  output: string;
  failure: Failure;
}

/** Runs validations until a required one fails. The others come last, since they decide nothing. */
export async function validate(
  shop: Workshop,
  validations: readonly Validation[],
  job: ValidationJob,
): Promise<Objection | null> {
  for (const validation of validations.toSorted((a, b) => +b.required - +a.required)) {
    const run = await runWithRetries(shop, validation, job);
    if (run.exitCode === 0 || !validation.required) continue;
    const name = validationName(validation);
    const verdict =
      run.exitCode === null
        ? `timed out after ${validation.timeout_seconds} s`
        : `failed with exit code ${run.exitCode}`;
    const failure = failureOf(shop, 'validation', `\`${name}\` ${verdict}`, run);
    return { name, output: run.output, failure };
  }
  return null;
}

/** Validates a commit in a workspace of its own, once a core is free. */
export async function validateCommit(
  shop: Workshop,
  commit: string,
  validations: readonly Validation[],
  job: Pick<ValidationJob, 'stage' | 'files' | 'signal'>,
): Promise<Objection | null> {
  if (validations.length === 0) return null;
  const { signal, stage } = job;
  const record = (fact: PlanFact): void => shop.writer.write(fact);
  return shop
    .inWorkspace(commit, { signal, emptyCaches: stage === 'final' }, async (workspace) => {
      const freeCore = await shop.services.cores.take(signal);
      const place = shop.placeIn(workspace);
      return validate(shop, validations, { ...job, place, record }).finally(freeCore);
    })
    .catch((error: unknown) => objectionToSetup(shop, error, signal));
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

async function runWithRetries(
  { services, writer }: Workshop,
  validation: Validation,
  { stage, record, ...job }: ValidationJob,
): Promise<CommandRun> {
  const name = validationName(validation);
  const { required, timeout_seconds: timeoutSeconds } = validation;
  for (let retry = 0; ; retry++) {
    const run = await services.shell.run(validation.run, { ...job, timeoutSeconds });
    const { exitCode: exit_code, durationMs: duration_ms } = run;
    // Thousands of passes say nothing that is worth storing.
    const log = stage === 'leaf' && exit_code === 0 ? null : writer.keepLog(run.output);
    const data = { name, stage, required, retry, exit_code, duration_ms, log };
    record({ type: 'VALIDATION_RAN', data });
    job.signal.throwIfAborted();
    if (exit_code === 0 || retry === validation.retries) return run;
  }
}
