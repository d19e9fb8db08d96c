import { expect, test } from 'vitest';

import { Project } from '../support/project.js';

test.each([
  ['TRUST_ESCALATION_CAP_DAYS', { TRUST_ESCALATION_CAP_DAYS: 'soon' }, ''],
  ['nowhere', {}, '[memory]\nembedding_model = "nowhere"\n'],
])('doctor finds what is wrong with %s', async (name, variables, config) => {
  const project = new Project(null);
  project.write({ '../home/config.toml': config });
  const runtime = project.newRuntime({ env: { ...project.env, ...variables } });
  expect(await runtime.doctor()).toContainEqual(
    expect.objectContaining({
      name: 'config',
      status: 'failed',
      detail: expect.stringContaining(name),
    }),
  );
});
