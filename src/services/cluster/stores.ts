import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';

import type { Bus } from '../bus/bus.js';
import { SqliteBus } from '../bus/sqlite-bus.js';
import { signsOfCluster } from '../config/cluster-signs.js';
import { readNatsAccess } from '../config/nats-access.js';
import type { Journal } from '../journal/journal.js';
import { SqliteJournal } from '../journal/sqlite-journal.js';
import { journalIn } from '../machine/home.js';
import type { Registers } from '../registers/registers.js';
import { SqliteRegisters } from '../registers/sqlite-registers.js';
import { Database } from '../sqlite/database.js';
import type { Cluster } from './cluster.js';

interface Stores {
  journal: Journal;
  bus: Bus;
  registers: Registers;
}

export interface ChosenStores extends Stores {
  /** False if plans surely run embedded. */
  mayBeCluster: boolean;
  /** Whether a read would first have to reach a server. */
  wouldConnect: () => boolean;
  cluster: () => Promise<Cluster | null>;
  close: () => Promise<void>;
}

interface Setting {
  home: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  say: ((message: string) => void) | undefined;
}

/** NATS where the config or the environment names a server, and SQLite otherwise. */
export function chooseStores({ home, cwd, env, say = () => undefined }: Setting): ChosenStores {
  const database = new Database(journalIn(home));
  const journal = new SqliteJournal(database);
  const registers = new SqliteRegisters(join(home, 'habits.db'));
  const embedded = { journal, bus: new SqliteBus(database, journal), registers };
  const files = signsOfCluster(home, cwd, env);
  const connect = async (): Promise<Cluster | null> => {
    const access = files && (await readNatsAccess(files, env));
    if (access) await mkdir(home, { recursive: true, mode: 0o700 });
    return access && (await import('./nats-cluster.js')).openNatsCluster(access, say, home);
  };
  let connecting: Promise<Cluster | null> | undefined;
  const cluster = (): Promise<Cluster | null> =>
    (connecting ??= connect().catch((error: unknown) => {
      connecting = undefined;
      throw error;
    }));
  return {
    ...(files ? chosenLater(async () => (await cluster()) ?? embedded) : embedded),
    mayBeCluster: files !== null,
    wouldConnect: () => files !== null && connecting === undefined,
    cluster,
    async close() {
      const connected = connecting?.catch(() => null);
      connecting = undefined;
      await (await connected)?.close();
      await database.close();
      await registers.close();
    },
  };
}

/** The choice takes reading files and connecting, so it is made at the first use. */
function chosenLater(choose: () => Promise<Stores>): Stores {
  const journal = async (): Promise<Journal> => (await choose()).journal;
  const bus = async (): Promise<Bus> => (await choose()).bus;
  const registers = async (): Promise<Registers> => (await choose()).registers;
  return {
    registers: {
      read: async (...args) => (await registers()).read(...args),
      swap: async (...args) => (await registers()).swap(...args),
      keys: async (...args) => (await registers()).keys(...args),
    },
    journal: {
      append: async (...args) => (await journal()).append(...args),
      read: async (...args) => (await journal()).read(...args),
      summaries: async (...args) => (await journal()).summaries(...args),
      readBody: async (...args) => (await journal()).readBody(...args),
      dropBodies: async (...args) => (await journal()).dropBodies(...args),
      shrink: async () => (await journal()).shrink(),
      check: async () => (await journal()).check(),
      lease: async (...args) => (await journal()).lease(...args),
      holder: async (...args) => (await journal()).holder(...args),
    },
    bus: {
      send: async (...args) => (await bus()).send(...args),
      commands: async (...args) => (await bus()).commands(...args),
      async *follow(...args) {
        yield* (await bus()).follow(...args);
      },
    },
  };
}
