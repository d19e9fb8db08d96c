import { userOf } from '../../domain/access/caller.js';
import { followsTrust } from '../../domain/gate/decider.js';
import { messageOf } from '../../domain/problem.js';
import type { Settings } from '../../domain/settings/schema.js';
import { capDaysIn } from '../../domain/settings/trust.js';
import { marksOf } from '../../domain/trust/judging.js';
import { eachDomain, type Levels } from '../../domain/trust/levels.js';
import {
  levelsOf,
  NEW_STANDING,
  trustSchema,
  withOutcome,
  type Trust,
} from '../../domain/trust/standing.js';
import type { Learner } from '../learners.js';
import type { PlanWriter } from '../plan-writer.js';
import type { Services } from '../services.js';
import { keyPart, Register } from './register.js';

const REREAD_MS = 1000;

const register = new Register('trust', trustSchema);

type Keeping = Pick<Services, 'registers' | 'now'>;

export async function readTrust({ registers }: Keeping, user: string): Promise<Trust> {
  return (await register.read(registers, keyPart(user))) ?? {};
}

export async function readLevels(
  services: Keeping,
  user: string,
  { automation }: Settings,
): Promise<Levels> {
  return levelsOf(await readTrust(services, user), automation.preferred_level, services.now());
}

export function capDaysOf({ outside }: Services, { trust }: Settings): number {
  return capDaysIn(outside.env) ?? trust.escalation_cap_days;
}

/** A slip in the environment must not lose an outcome, least of all an undo. */
function capDaysFor(services: Services, writer: PlanWriter): number {
  const { settings } = writer.record.status.config;
  try {
    return capDaysOf(services, settings);
  } catch (error) {
    const days = settings.trust.escalation_cap_days;
    writer.notice(`${messageOf(error)} Trust goes by trust.escalation_cap_days, which is ${days}.`);
    return days;
  }
}

export const trustLearner: Learner = {
  name: 'trust',
  async learn(services, record, _, writer) {
    const marks = marksOf(record);
    if (marks.size === 0) return;
    const capDays = capDaysFor(services, writer);
    const about = { plan_id: record.id, fact_ms: record.conduct.judgedMs };
    await register.update(services.registers, keyPart(userOf(record)), (stored) => {
      let trust = stored;
      for (const [domain, mark] of marks) {
        const before = trust?.[domain] ?? NEW_STANDING;
        const after = withOutcome(before, { ...about, ...mark, at_ms: services.now() }, capDays);
        if (after !== before) trust = { ...trust, [domain]: after };
      }
      return trust;
    });
  },
};

/** The levels of a hosted plan's user. The gate cannot wait for a store, so they are read ahead. */
export class TrustWatch {
  /** What holds if they cannot be read. */
  #levels: Levels = eachDomain(() => 'OBSERVE');
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    private readonly services: Services,
    private readonly writer: PlanWriter,
  ) {}

  /** Resolves to a function that gives them as they were last read. */
  async open(): Promise<() => Levels> {
    await this.#read().catch((error: unknown) => {
      if (followsTrust(this.writer.record))
        this.writer.notice(`Trust counts as OBSERVE: ${messageOf(error)}`);
    });
    return () => this.#levels;
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  /** An undo in another process has to reach a plan that is running. */
  async #read(): Promise<void> {
    const { record } = this.writer;
    try {
      this.#levels = await readLevels(this.services, userOf(record), record.status.config.settings);
    } finally {
      if (followsTrust(record) && !this.#isClosed)
        this.#timer = setTimeout(() => void this.#read().catch(() => null), REREAD_MS).unref();
    }
  }
}
