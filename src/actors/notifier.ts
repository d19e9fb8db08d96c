import { must } from '../domain/collections.js';
import { requests } from '../domain/gate/requests.js';
import { NO_PATHS } from '../domain/paths.js';
import type { ReasonCode } from '../domain/problem.js';
import { endOf } from './effects/validation.js';
import type { WriterListener } from './plan-writer.js';
import type { Workshop } from './workshop.js';

const TIMEOUT_SECONDS = 30;

/** The user brought these about, or the plan is about to go on. */
const QUIET = new Set<ReasonCode | undefined>([
  'strategy_ready',
  'suspended',
  'session_suspended',
  'interrupted',
  'drained',
  'cancelled',
]);

/** Runs `automation.notify` at a hosted plan's first question since any answer, and when it comes to rest. */
export class Notifier implements WriterListener {
  readonly #runs: Promise<void>[] = [];
  /** The user knows that approvals are pending. */
  #hasTold = false;

  constructor(private readonly shop: Workshop) {}

  stored: WriterListener['stored'] = (entries) => {
    for (const { fact } of entries) {
      if (fact.type === 'APPROVAL_ANSWERED') this.#hasTold = false;
      if (fact.type !== 'APPROVAL_REQUESTED' || this.#hasTold) continue;
      this.#hasTold = true;
      this.#runs.push(this.#run('needs_person', `It asks to ${fact.data.summary}.`));
    }
  };

  async rested(): Promise<void> {
    await Promise.all(this.#runs);
    const { state, reason, outcome } = this.shop.record.status;
    if (QUIET.has(reason?.code) || (this.#hasTold && reason?.code === 'awaiting_approval')) return;
    await this.#run(
      state === 'TERMINATED' ? 'ended' : 'needs_person',
      reason?.message ?? `It ended as ${outcome}.`,
    );
  }

  /** It is the user's way out to the world, so it runs in no workspace and no sandbox. */
  async #run(event: string, message: string): Promise<void> {
    const { record, settings, services, writer } = this.shop;
    const command = settings.automation.notify;
    if (command === undefined) return;
    const variables = {
      CLEVERAGENTS_PLAN_ID: record.id,
      CLEVERAGENTS_GOAL: record.goal,
      CLEVERAGENTS_EVENT: event,
      CLEVERAGENTS_MESSAGE: message.replaceAll('\0', ''),
    };
    const attempt = async (): Promise<string | null> => {
      if ((await this.shop.gatekeeper()).violationIn([requests.command(command)]))
        return 'is on the denylist';
      const place = { ...services.outside, path: must(record.repository), variables };
      const job = {
        place,
        paths: NO_PATHS,
        signal: new AbortController().signal,
        timeoutSeconds: TIMEOUT_SECONDS,
      };
      const run = await services.shell.run(command, job);
      return run.exitCode === 0 ? null : endOf(run, TIMEOUT_SECONDS);
    };
    const trouble = await attempt().catch(() => 'could not be run');
    if (trouble) writer.notice(`The notify command ${trouble}.`);
  }
}
