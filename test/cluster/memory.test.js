import * as fs from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { ClusterProject, hasNats } from '../support/cluster.js';
import { COMPILE, ONE_BY_ONE, openingsOf, stumbling } from '../support/memory.js';
import { documentedConfig } from '../support/nats-logins.js';
import { numbered } from '../support/project.js';
import { addModel, runModel } from '../support/scripted.js';

const envOf = (user) => ({ NATS_USER: user, NATS_PASSWORD: `${user}-password` });

test.runIf(hasNats)(
  'hosts share memory, and a node with least permissions is reminded by its host',
  async () => {
    const config = documentedConfig((user) => envOf(user).NATS_PASSWORD);
    const project = await ClusterProject.open(numbered(2), { nodes: 0, servers: { config } });
    Object.assign(project.env, envOf('host'));
    const server = await addModel(project, stumbling);
    const other = project.elsewhere();
    Object.assign(other.env, envOf('host'));
    const fact = await other.runtime.memory.add('Said on another machine');
    const node = await project.addNode({ env: envOf('node') });

    const validations = [{ run: COMPILE, when: 'leaf' }];
    const plan = await runModel(project, { execution: ONE_BY_ONE, validations });
    expect(plan.outcome, plan.reason).toBe('applied');
    const retries = ['f0.txt', 'f1.txt'].flatMap((leaf) => openingsOf(server, leaf)[1]);
    expect(retries.filter((entry) => entry.fact === fact.text)).toHaveLength(2);
    expect(retries.flatMap(({ fix }) => fix ?? [])).toEqual([
      expect.stringContaining('+mended in f'),
    ]);
    expect(node.result.stderr).not.toContain('denies');
    expect(fs.readdirSync(join(node.folder, 'home')).join()).not.toContain('memory');

    const kinds = async ({ runtime }) =>
      (await runtime.memory.search()).map(({ kind }) => kind).sort();
    expect(await kinds(other)).toEqual(['episodic', 'procedural', 'semantic']);
    await project.runtime.plans.undo(plan.id);
    expect(await kinds(other)).toEqual(['semantic']);
    await other.runtime.memory.forget(fact.id);
    expect(await kinds(project)).toEqual([]);
    const client = await project.client({ user: 'host', pass: 'host-password' });
    const { streams } = await client.jetstreamManager();
    const last_by_subj = `agents.bodies.*.${fact.id}`;
    const { subject, data } = await streams.getMessage('AGENTS_BODIES', { last_by_subj });
    expect(Buffer.from(data).toString()).toBe('{"entry":null}');

    const notices = [];
    await client.jetstream().publish(subject, 'no JSON');
    const runtime = project.newRuntime({ onNotice: (notice) => notices.push(notice) });
    expect(await kinds({ runtime })).toEqual([]);
    expect(notices).toEqual([expect.stringContaining('is set aside')]);
  },
);
