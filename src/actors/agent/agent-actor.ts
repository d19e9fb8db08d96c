import { fromPromise, type PromiseActorLogic } from 'xstate';

import type { AgentContext } from '../../machines/agent-setup.js';
import { agentMachine } from '../../machines/agent.js';
import { MAX_LEVEL } from '../../domain/agent/tools/delegate.js';
import { callTool } from './calling.js';
import type { Desk } from './desk.js';
import { compareWithDraft, critique } from './reflecting.js';
import { think } from './thinking.js';

/** The agent's machine with its effects, and below it those of its sub-agents. */
export function agentLogic(deskOf: (name: string) => Desk, level = 0): typeof agentMachine {
  const step = <Output>(
    work: (desk: Desk, agent: AgentContext, signal: AbortSignal) => Promise<Output>,
  ): PromiseActorLogic<Output, AgentContext> =>
    fromPromise(({ input, signal }) => {
      const desk = deskOf(input.desk);
      return desk.step(signal, (signal) => work(desk, input, signal));
    });

  return agentMachine.provide({
    actors: {
      think: step(think),
      callTool: step(callTool),
      critique: step(critique),
      compareWithDraft: step(compareWithDraft),
      // A machine cannot name itself, so its chart knows a sub-agent only by its input and output.
      ...(level < MAX_LEVEL && { subAgent: agentLogic(deskOf, level + 1) as never }),
    },
    actions: {
      journal(_, { desk, fact }) {
        const { shop, leaf } = deskOf(desk);
        shop.writer.writeFor(leaf, fact);
      },
      saveCheckpoint: (_, { desk, memos }) => deskOf(desk).draft?.save(memos),
    },
  });
}
