import { newThread } from '../domain/agent/thread.js';
import { must, narrow } from '../domain/collections.js';
import {
  agentSetup,
  type AgentContext,
  type AgentInput,
  type Critique,
  type Deed,
  type Thought,
} from './agent-setup.js';
import { errorOf } from './effects.js';

type Done<Output> = { event: { output: Output } };

const output = <Output>({ event }: Done<Output>): Output => event.output;
const input = ({ context }: { context: AgentContext }): AgentContext => context;
const is = <Outcome extends Thought | Deed | Critique>(kind: Outcome['kind']) => ({
  type: 'is' as const,
  params: ({ event }: Done<Outcome>): [Outcome, Outcome['kind']] => [event.output, kind],
});
const takeEnd = {
  type: 'takeEnd',
  params: ({ event }: Done<Thought | Deed | Critique>) => narrow(event.output, 'ended'),
} as const;
const onError = {
  target: '#agent.ended',
  actions: { type: 'breakDown', params: errorOf },
} as const;

/** Plan and Observe both ask the model. Plan starts from the task, and Observe from results. */
const asking = {
  src: 'think',
  input,
  onDone: [
    {
      guard: is<Thought>('reply'),
      target: 'deciding',
      actions: { type: 'takeReply', params: output<Thought> },
    },
    {
      guard: { type: 'isLost', params: output<Thought> },
      target: 'backingOff',
      actions: { type: 'takeSetback', params: output<Thought> },
    },
    {
      guard: is<Thought>('setback'),
      target: 'deciding',
      actions: { type: 'takeSetback', params: output<Thought> },
    },
    { target: 'ended', actions: takeEnd },
  ],
  onError,
} as const;

/** A model at work on a task: Plan, then Act and Observe in turn, until a reply has no tool call. */
export const agentMachine = agentSetup.createMachine({
  id: 'agent',
  context: ({ input }) => ({
    ...input,
    thread: newThread(input.memo, input.timeLeftMs),
    phase: 'start',
    setbacks: 0,
    wasRefused: false,
    end: null,
  }),
  output: ({ context: { end, thread, timeLeftMs } }) => ({
    end: must(end),
    durationMs: timeLeftMs - thread.timeLeftMs,
    used: thread.used,
  }),
  initial: 'deciding',
  states: {
    deciding: {
      always: [
        { guard: 'hasEnded', target: 'ended' },
        { guard: 'owesCritique', target: 'reflect' },
        { guard: 'hasDraft', target: 'comparing' },
        { guard: 'hasAnswer', target: 'ended', actions: ['finish', 'checkpoint'] },
        { guard: 'isOutOfTime', target: 'ended', actions: 'runOutOfTime' },
        { guard: 'hasCall', target: 'act' },
        { target: 'plan' },
      ],
    },
    plan: { entry: { type: 'enter', params: 'plan' }, invoke: asking },
    act: {
      entry: { type: 'enter', params: 'act' },
      initial: 'choosing',
      states: {
        choosing: {
          always: [
            { guard: 'isOutOfTime', target: '#agent.deciding' },
            { guard: 'hasSubAgent', target: 'delegating' },
            { guard: 'hasCall', target: 'calling' },
            { guard: 'wasRefused', target: '#agent.plan' },
            { target: '#agent.observe' },
          ],
        },
        calling: {
          invoke: {
            src: 'callTool',
            input,
            onDone: [
              // The call stays pending in the checkpoint, and is the first thing after a resume.
              {
                guard: is<Deed>('ended'),
                target: '#agent.ended',
                actions: [takeEnd, 'checkpoint'],
              },
              {
                guard: is<Deed>('delegated'),
                target: 'delegating',
                actions: { type: 'takeSubAgent', params: output<Deed> },
              },
              {
                target: 'choosing',
                actions: [{ type: 'takeResult', params: output<Deed> }, 'checkpoint'],
              },
            ],
            onError,
          },
        },
        delegating: {
          invoke: {
            src: 'subAgent',
            input: ({ context }) => subAgentInput(context),
            onDone: [
              {
                guard: { type: 'isPaused', params: ({ event }) => event.output },
                target: '#agent.ended',
                actions: { type: 'takeEnd', params: ({ event }) => event.output },
              },
              {
                target: 'choosing',
                actions: [
                  { type: 'takeReport', params: ({ event }) => event.output },
                  'checkpoint',
                ],
              },
            ],
          },
        },
      },
    },
    observe: { entry: { type: 'enter', params: 'observe' }, invoke: asking },
    backingOff: { after: { backOff: 'deciding' } },
    reflect: {
      entry: ['checkpoint', { type: 'enter', params: 'reflect' }],
      invoke: {
        src: 'critique',
        input,
        onDone: [
          { guard: is<Critique>('ended'), target: 'ended', actions: takeEnd },
          {
            target: 'deciding',
            actions: [{ type: 'takeCritique', params: output<Critique> }, 'checkpoint'],
          },
        ],
        onError,
      },
    },
    comparing: {
      invoke: {
        src: 'compareWithDraft',
        input,
        onDone: { target: 'ended', actions: ['finish', 'checkpoint'] },
        onError,
      },
    },
    ended: { type: 'final', entry: { type: 'enter', params: 'end' } },
  },
});

function subAgentInput({ desk, above, below, thread }: AgentContext): AgentInput {
  return {
    desk,
    above: [...above, thread.memo],
    memo: must(below[0]),
    below: below.slice(1),
    timeLeftMs: thread.timeLeftMs,
    reflectionRounds: 0,
  };
}
