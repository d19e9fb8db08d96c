import type {
  Answer,
  Call,
  LifecycleEvent,
  NodeStatus,
  Ticket,
} from '../../domain/cluster/jobs.js';
import type { Address, Lane } from '../../domain/cluster/subjects.js';
import type { Bus } from '../bus/bus.js';
import type { Journal } from '../journal/journal.js';
import type { MemoryLog } from '../memory/shared-memory.js';
import type { Registers } from '../registers/registers.js';
import type { Cargo } from './cargo.js';
import type { Provisioner } from './provisions.js';
import type { Replica } from './replica.js';

/** A ticket that this node has taken from the queue. Unless it is settled, it goes to another. */
export interface Delivery {
  ticket: Ticket;
  /** It is claimed, or is of no use. */
  drop(): void;
  /** Back into the queue, for longer each time. */
  putOff(): void;
}

/** Where hosts leave tickets for nodes. */
export interface WorkQueue {
  offer(lane: Lane, ticket: Ticket): Promise<void>;
  /** Waits a moment for a ticket. */
  take(lane: Lane, signal: AbortSignal): Promise<Delivery | null>;
}

type Hangup = () => void;

/** How a host and the nodes at its jobs talk. Any message may be lost or doubled. */
export interface Exchange {
  /** Null if nobody has answered in time. */
  call(ticket: Ticket, call: Call): Promise<Answer | null>;
  /** `answer` may resolve to null, for silence. `report` hears of each message that was set aside. */
  answerCalls(
    planId: string,
    answer: (call: Call) => Promise<Answer | null>,
    report: (message: string) => void,
  ): Promise<Hangup>;
  stop(ticket: Ticket): void;
  onStop(listener: (stopped: Pick<Ticket, 'plan' | 'fence' | 'job'>) => void): Promise<Hangup>;
  /** The nodes that take work. */
  rollCall(): Promise<NodeStatus[]>;
  answerRollCalls(status: () => NodeStatus): Promise<Hangup>;
  publishLifecycle(address: Address, event: LifecycleEvent): void;
}

export interface Health {
  version: string;
  replicas: number;
  /** How many messages are set aside, and the words for the last. */
  unreadable: { count: number; last: string | null };
}

/** The servers that hosts and nodes share. */
export interface Cluster {
  journal: Journal;
  bus: Bus;
  registers: Registers;
  queue: WorkQueue;
  exchange: Exchange;
  readonly where: string;
  /** Tells this machine and home from others, where the same path may be another repository. */
  readonly seat: string;
  readonly leaseMs: number;
  /** Whether this process has been connected all through the last so many milliseconds. */
  wasPresentFor(timeMs: number): boolean;
  /** Tells this process's user. */
  say(message: string): void;
  /** The fence of whoever has a plan's lease, dead or alive. */
  fenceOf(planId: string): Promise<number | null>;
  cargo(planId: string): Cargo;
  provisioner(planId: string): Provisioner;
  replica(planId: string, folder: string, env: NodeJS.ProcessEnv): Replica;
  memoryLog(): Promise<MemoryLog>;
  health(): Promise<Health>;
  close(): Promise<void>;
}
