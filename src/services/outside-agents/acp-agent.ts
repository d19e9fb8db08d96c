import { RequestError, type StopReason } from '@agentclientprotocol/sdk';

import { messageOf, Problem } from '../../domain/problem.js';
import type { CommandRun, Shell } from '../shell/shell.js';
import { AcpSession } from './acp-session.js';
import { startProcess, type AgentProcess } from './agent-process.js';
import { concealing, ownVariables, sharedVariables } from './environment.js';
import { installationOf } from './installation.js';
import type { OutsideAgent, OutsideEnd, OutsideJob } from './outside-agent.js';
import { withPrivateHome } from './private-home.js';
import { oneLine, ProgressReport } from './progress.js';
import type { Recipe } from './recipe.js';

const MAX_OUTPUT_CHARACTERS = 8000;
const SHOWN_OUTPUT_CHARACTERS = 600;

/** The protocol has a code for a missing login. A bad key or an empty account comes as words. */
const NO_ACCOUNT =
  /\b40[12]\b|unauthori[sz]ed|authenticat|api.key|not logged in|credit.balance|insufficient.quota|quota exceeded|(usage|spend).limit|billing/i;
/** An agent waits and tries again by itself. Once it gives up, so will those of all other leaves. */
const RATE_LIMIT = /\b429\b|rate.?limit|too many requests|resource.exhausted/i;

const EARLY_STOPS: Partial<Record<StopReason, string>> = {
  max_tokens: 'it reached its limit of tokens',
  max_turn_requests: 'it reached its limit of requests',
  refusal: 'its model refused the task',
  cancelled: 'it cancelled its own turn',
};

export interface AgentParts {
  shell: Shell;
  env: NodeJS.ProcessEnv;
  startSeconds: number;
}

/** Without a prompt, the session is only opened. */
type Job = Omit<OutsideJob, 'prompt'> & { prompt?: string };
type Outcome = { stopReason: StopReason } | { error: unknown; hasGone: boolean } | 'stopped';

export class AcpAgent implements OutsideAgent {
  readonly #variables: Record<string, string>;
  readonly #conceal: (text: string) => string;

  constructor(
    private readonly recipe: Recipe,
    private readonly parts: AgentParts,
  ) {
    this.#variables = ownVariables(recipe, parts.env);
    this.#conceal = concealing(this.#variables);
  }

  async check(place: Job['place'], signal: AbortSignal): Promise<void> {
    const permit = (): Promise<boolean> => Promise.resolve(false);
    const end = await this.#visit({ place, signal, permit, onProgress: () => undefined });
    const { name, command } = this.recipe;
    if (end.kind === 'blocked') throw new Problem('bad_input', end.message, end.hint);
    if (end.kind === 'stopped')
      throw new Problem('interrupted', `The check of ${name} was stopped.`, 'Run it again.');
    if (end.kind === 'done') return;
    throw new Problem(
      'bad_input',
      `${end.message}\n${end.output.slice(-SHOWN_OUTPUT_CHARACTERS)}`.trim(),
      `Check that \`${command.join(' ')}\` starts, and speaks the Agent Client Protocol.`,
    );
  }

  async run(job: OutsideJob): Promise<OutsideEnd> {
    try {
      return await this.#visit(job);
    } catch (error) {
      if (!(error instanceof Problem && error.code === 'bad_input')) throw error;
      return { kind: 'blocked', message: error.message, hint: error.hint };
    }
  }

  async #visit(job: Job): Promise<OutsideEnd> {
    const { recipe, parts } = this;
    const installation = installationOf(recipe, parts.env);
    const place = { ...job.place, env: sharedVariables(recipe, job.place.env) };
    return withPrivateHome(recipe, parts.env, async (home) => {
      if (job.signal.aborted) return { kind: 'stopped' };
      const launch = { ...installation, place, home, variables: this.#variables };
      const agent = startProcess(parts.shell, launch);
      const report = new ProgressReport(job.onProgress, this.#conceal);
      const talk = this.#talk(agent, job, report).finally(agent.stop);
      const [outcome, run] = await Promise.all([talk, agent.ended]);
      report.end();
      return this.#endOf(outcome, run, report.said);
    });
  }

  async #talk(agent: AgentProcess, job: Job, report: ProgressReport): Promise<Outcome> {
    const { startSeconds } = this.parts;
    let [stop, fail]: [() => void, (error: unknown) => void] = [Object, Object];
    const cutShort = new Promise<'stopped'>((resolve, reject) => {
      [stop, fail] = [() => resolve('stopped'), reject];
    });
    const permit: Job['permit'] = (permission) =>
      job.permit(permission).catch((error: unknown) => (fail(error), false));
    const session = new AcpSession(agent.stream, this.recipe, { ...job, permit }, report);
    const tooLate = new Error(`It did not open a session within ${startSeconds} s.`);
    const timer = setTimeout(fail, startSeconds * 1000, tooLate);
    job.signal.addEventListener('abort', stop);
    try {
      const turn = session.open().then(() => {
        clearTimeout(timer);
        return job.prompt === undefined || job.signal.aborted
          ? ('end_turn' as const)
          : session.prompt(job.prompt);
      });
      const stopReason = await Promise.race([cutShort, turn]);
      if (stopReason !== 'stopped') return { stopReason };
      await session.cancel();
      return stopReason;
    } catch (error) {
      return { error, hasGone: session.isClosed };
    } finally {
      session.end();
      clearTimeout(timer);
      job.signal.removeEventListener('abort', stop);
    }
  }

  #endOf(outcome: Outcome, run: CommandRun, said: string): OutsideEnd {
    if (outcome === 'stopped') return { kind: 'stopped' };
    const { name, login = `Give it its key by agents.${name}.env or .credentials` } = this.recipe;
    const output = this.#conceal(run.output).trim().slice(-MAX_OUTPUT_CHARACTERS);
    const failed = (message: string): OutsideEnd => ({ kind: 'failed', message, output });
    if ('stopReason' in outcome) {
      const { stopReason } = outcome;
      if (stopReason === 'end_turn') return { kind: 'done', said };
      return failed(`The agent ${name} stopped early: ${EARLY_STOPS[stopReason] ?? stopReason}.`);
    }
    const { error, hasGone } = outcome;
    if (hasGone && run.exitCode !== null)
      return failed(`The agent ${name} ended with exit code ${run.exitCode} before it answered.`);
    const cause = oneLine(this.#conceal(causeOf(error)));
    if (isAccountError(error)) {
      const message = `The agent ${name} cannot use its account: ${cause}`;
      return { kind: 'blocked', message, hint: `${login}, and check that the account has credit.` };
    }
    if (error instanceof RequestError && RATE_LIMIT.test(causeOf(error))) {
      const message = `The agent ${name} has met a rate limit: ${cause}`;
      return { kind: 'blocked', message, hint: 'Try again later, or with a lower --parallel.' };
    }
    return failed(`The agent ${name} failed: ${cause}`);
  }
}

function isAccountError(error: unknown): boolean {
  if (!(error instanceof RequestError)) return false;
  return error.code === RequestError.authRequired().code || NO_ACCOUNT.test(causeOf(error));
}

/** Agents put the cause of an "Internal error" in its data. */
function causeOf(error: unknown): string {
  const data: unknown = error instanceof RequestError ? error.data : undefined;
  return messageOf(error) + (data ? ` ${JSON.stringify(data)}` : '');
}
