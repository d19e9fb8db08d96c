import type { Learner } from '../learners.js';

/** Takes in what no host has: a correction or an undo of a plan at rest, or what a crash left. */
export const memoryLearner: Learner = {
  name: 'memory',
  async learn(services, record, _, writer) {
    if (record.learning.pending.size === 0) return;
    const { Study } = await import('./study.js');
    await new Study(services, writer).catchUp();
  },
};
