import { join } from 'node:path';

import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';

import { SqliteBus } from '#dist/services/bus/sqlite-bus.js';
import { SqliteJournal } from '#dist/services/journal/sqlite-journal.js';
import { Database } from '#dist/services/sqlite/database.js';

import { scratchFolder } from '../support/project.js';
import { journalContract, notices } from './journal-contract.js';

function store() {
  const path = join(scratchFolder(), 'journal.db');
  return () => {
    const database = new Database(path);
    onTestFinished(() => database.close());
    const journal = new SqliteJournal(database);
    return { database, journal, bus: new SqliteBus(database, journal) };
  };
}

journalContract(store);

test('a lease is renewed while its holder lives, and runs out when that hangs', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const { journal } = store()();
  await journal.append(notices(1, 1), 0, 0);
  const lease = await journal.lease('p1', true);
  await vi.advanceTimersByTimeAsync(100_000);
  expect(await journal.holder('p1')).not.toBe(null);
  vi.setSystemTime(Date.now() + 100_000);
  expect(await journal.holder('p1')).toBe(null);
  await lease.release();
});

test.each([
  ['PRAGMA user_version = 99', 'newer release'],
  ['UPDATE facts SET version = 99', 'newer release'],
  [`UPDATE facts SET fact = '{"type":"NOTICE"}'`, 'fact 1 of plan p1'],
])('after %s, reading is refused', async (sql, message) => {
  const connect = store();
  const { database, journal } = connect();
  await journal.append(notices(1, 1), 0, 0);
  await database.write((query) => query(sql));
  await expect(connect().journal.read('plan', 'p1', 0)).rejects.toThrow(message);
});

test('a write that another process keeps out says so', async () => {
  const { database, journal } = store()();
  await database.read((query) => query('PRAGMA busy_timeout = 0'));
  const other = new DatabaseSync(database.path);
  onTestFinished(() => other.close());
  other.exec('BEGIN IMMEDIATE');
  await expect(journal.append(notices(1, 1), 0, 0)).rejects.toThrow('locked by another process');
});
