// The journal, the bus and the registers of a simulated machine. They pass the contract suite.
import { planCommandSchema } from '#dist/domain/commands.js';
import { planFactSchema, sessionFactSchema } from '#dist/domain/facts.js';
import { followJournal } from '#dist/services/bus/following.js';

/** How long a process may hang before it loses its leases. */
export const LEASE_MS = 3000;

/** A fact that could not be read back fails as it is stored. */
const SCHEMAS = { plan: planFactSchema, session: sessionFactSchema };

const throughJson = (value) => JSON.parse(JSON.stringify(value));

/** How a store behaves where nothing goes wrong. */
const FAIR = {
  lagMs: () => 0,
  /** When each copy of a command arrives. */
  arrivalsMs: () => [0],
  /** Gives the part of an accepted batch that is stored. */
  intercept: (process, batch) => batch,
  stored() {},
};

export class Store {
  /** By the id of a plan or a session, oldest first. */
  streams = new Map();
  #listeners = new Set();
  #followers = new Set();
  #registers = new Map();

  constructor(conduct = FAIR) {
    this.conduct = conduct;
  }

  connect(process) {
    const journal = this.#journalFor(process);
    return { journal, bus: this.#busFor(process, journal), registers: this.#registersFor(process) };
  }

  /** The process whose writes to the plan would be accepted. */
  writerOf(planId) {
    const { process } = this.streams.get(planId).lease ?? {};
    return process?.isAlive ? process : null;
  }

  #holderOf(planId) {
    const { lease } = this.streams.get(planId);
    if (!lease?.process.isAlive) return null;
    const { pid, thawsAtMs, frozeAtMs } = lease.process;
    const hasRunOut = Date.now() < thawsAtMs && Date.now() >= frozeAtMs + LEASE_MS;
    return hasRunOut ? null : { machine: 'simulated', pid, hosting: lease.hosting };
  }

  #journalFor(process) {
    const { streams, conduct } = this;
    const call =
      (work) =>
      async (...args) => {
        await process.pause(conduct.lagMs());
        const result = work(...args);
        await process.pause(conduct.lagMs());
        return result;
      };
    return {
      append: call((batch, expectedSeq, fence) => this.#append(process, batch, expectedSeq, fence)),
      read: call((_, id, afterSeq) => streams.get(id)?.entries.slice(afterSeq) ?? []),
      summaries: call((kind, prefix = '') =>
        [...streams]
          .filter(([id, stream]) => stream.kind === kind && id.startsWith(prefix))
          .map(([, { summary }]) => summary)
          .reverse(),
      ),
      readBody: call((id, bodyId) => streams.get(id).bodies.get(bodyId) ?? null),
      dropBodies: call((id) => streams.get(id).bodies.clear()),
      shrink: call(() => {}),
      check: call(() => {}),
      holder: call((id) => this.#holderOf(id)),
      lease: call((id, hosting) => {
        const [holder, stream] = [this.#holderOf(id), streams.get(id)];
        if (holder) return holder;
        const lease = (stream.lease = { process, hosting });
        const release = call(() => void (stream.lease === lease && (stream.lease = null)));
        return { fence: ++stream.fence, release };
      }),
    };
  }

  #append(process, offered, expectedSeq, fence) {
    const { kind, id } = offered;
    const stream = this.streams.get(id) ?? { kind, entries: [], bodies: new Map(), fence: 0 };
    if (stream.entries.length !== expectedSeq || stream.fence !== fence) return false;
    const { entries: given, summary, bodies = [] } = this.conduct.intercept(process, offered);
    if (given.length === 0) return true;
    const entries = given.map(({ seq, timeMs, fact }) => ({
      seq,
      timeMs,
      fact: SCHEMAS[kind].parse(fact),
    }));
    stream.entries.push(...entries);
    for (const [bodyId, body] of bodies) stream.bodies.set(bodyId, body);
    this.streams.set(id, Object.assign(stream, { summary }));
    for (const follower of this.#followers) follower(id);
    if (kind === 'plan') this.conduct.stored(process, id, entries);
    return true;
  }

  #busFor(process, journal) {
    const news = (planId, seq, signal) =>
      new Promise((resolve) => {
        if (signal.aborted || this.streams.get(planId).entries.length > seq)
          return resolve(!signal.aborted);
        const wake = (id) => {
          if (id !== planId && !signal.aborted) return;
          this.#followers.delete(wake);
          signal.removeEventListener('abort', wake);
          process.after(this.conduct.lagMs(), () => resolve(!signal.aborted));
        };
        this.#followers.add(wake);
        signal.addEventListener('abort', wake);
      });
    return {
      send: async (planId, command) => {
        await process.pause(this.conduct.lagMs());
        const { data } = planCommandSchema.safeParse(throughJson(command));
        for (const delayMs of data ? this.conduct.arrivalsMs(data) : []) {
          const deliver = () => this.#listeners.forEach((hear) => hear(planId, data));
          if (delayMs === 0) deliver();
          // A copy that is on its way outlasts its sender, and may reach a later host.
          else this.conduct.network.after(delayMs, deliver);
        }
      },
      commands: async (planId, signal) => this.#listen(process, planId, signal),
      follow: (planId, afterSeq, signal) =>
        followJournal(journal, planId, afterSeq, (seq) => news(planId, seq, signal)),
    };
  }

  #listen(process, planId, signal) {
    const inbox = [];
    let wake;
    const hear = (id, command) => {
      if (id === planId) process.after(0, () => inbox.push(throughJson(command)) && wake?.());
    };
    this.#listeners.add(hear);
    signal.addEventListener('abort', () => this.#listeners.delete(hear) && wake?.());
    return (async function* () {
      while (!signal.aborted) {
        if (inbox.length > 0) yield inbox.shift();
        else await new Promise((resolve) => (wake = resolve));
      }
    })();
  }

  #registersFor(process) {
    const read = (kind, key) => this.#registers.get(`${kind} ${key}`) ?? { revision: 0 };
    return {
      read: async (kind, key) => throughJson(read(kind, key)),
      swap: async (kind, key, value, revision) => {
        await process.pause(this.conduct.lagMs());
        if (read(kind, key).revision !== revision) return false;
        this.#registers.set(`${kind} ${key}`, { value, revision: revision + 1 });
        return true;
      },
    };
  }
}
