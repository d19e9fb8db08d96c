import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test } from 'vitest';

import { chooseStores } from '#dist/services/cluster/stores.js';

import { ClusterProject, hasNats, startServers } from '../support/cluster.js';
import { Calendar, editing, preferLevel, trustOf, vouchFor } from '../support/habits.js';
import { documentedConfig } from '../support/nats-logins.js';
import { numbered, scratchFolder } from '../support/project.js';

describe.each(['SQLite', 'NATS'])('registers on %s', (store) => {
  test.runIf(hasNats || store === 'SQLite')(
    'take one write of a revision, and list their keys',
    async () => {
      const [home, [server]] = [scratchFolder(), store === 'NATS' ? await startServers() : []];
      const [one, other] = [1, 2].map(() => {
        const stores = chooseStores({ home, cwd: home, env: { NATS_URL: server?.url ?? '' } });
        onTestFinished(stores.close);
        return stores.registers;
      });
      expect(await one.read('trust', 'a-1')).toEqual({ value: undefined, revision: 0 });
      for (const round of [1, 2]) {
        const { revision } = await one.read('trust', 'a-1');
        const won = await Promise.all(
          [one, other].map((each, n) => each.swap('trust', 'a-1', [round, n], revision)),
        );
        expect(won.toSorted()).toEqual([false, true]);
        expect((await other.read('trust', 'a-1')).value).toEqual([round, won.indexOf(true)]);
      }
      await one.swap('trust', 'b-1', {}, 0);
      await one.swap('triggers', 'a-2', {}, 0);
      expect([await other.keys('trust', 'a-'), (await other.keys('trust', '')).sort()]).toEqual([
        ['a-1'],
        ['a-1', 'b-1'],
      ]);
    },
  );
});

test.runIf(hasNats)(
  'machines share trust and triggers, and one of them fires, with the documented permissions',
  async () => {
    const servers = { config: documentedConfig((user) => `${user}-word`) };
    const loginOf = (user) => ({ NATS_USER: user, NATS_PASSWORD: `${user}-word` });
    const project = await ClusterProject.open(numbered(1), { nodes: 0, servers });
    const [other, calendar] = [project.elsewhere(), new Calendar()];
    const [here, there] = [project, other].map((machine) => {
      Object.assign(machine.env, loginOf('host'));
      preferLevel(machine, 'AUTONOMOUS');
      return machine.newRuntime({ now: calendar.now });
    });
    await here.plans.list();
    await project.addNode({ env: loginOf('node') });

    for (const [day, { plans }] of [here, there, here].entries()) {
      calendar.day = day;
      await plans.run('Check', editing('f0.txt', 'test -e {file}'));
    }
    expect(await trustOf(there)).toMatchObject({ code_execution: 28, file_write: 25 });
    const [{ id, project: root }] = await there.triggers.list();
    expect(root).toBe(other.root);
    await vouchFor(there.triggers, id);

    calendar.day = 3;
    const news = await Promise.all([here, there, here].map(({ triggers }) => triggers.poll()));
    expect(news.flat()).toMatchObject([{ kind: 'fired', plan: { outcome: 'unchanged' } }]);
    await here.plans.prune({ all: true });
    expect(await here.triggers.list()).toMatchObject([
      { activations: 1, confidence: 0.9, is_due: false },
    ]);
    expect(await here.plans.list()).toHaveLength(4);
    expect(project.servers[0].log).not.toMatch(/violation/i);
    expect(existsSync(join(project.home, 'habits.db'))).toBe(false);
  },
);
