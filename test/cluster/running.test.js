import { describe, expect, test } from 'vitest';

import { ClusterProject, hasNats } from '../support/cluster.js';
import { EDIT, numbered } from '../support/project.js';

describe.runIf(hasNats)('on a cluster', () => {
  test('a plan runs', async () => {
    const project = await ClusterProject.open(numbered(6), { nodes: 2 });
    const plan = await project.run(EDIT, '--validate', 'true');
      plan.stderr,
      project.nodes.map((n) => n.result.stderr),
    );
    expect(plan.outcome).toBe('applied');
    expect(await project.publishedEvents(plan.id)).toEqual(await project.events(plan.id));
  });
});
