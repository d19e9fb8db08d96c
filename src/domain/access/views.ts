import { z } from 'zod';

const name = z.string().max(4096);
const [plan, seq] = [name, z.int().min(0)];
const subplan = name.optional();

/** What the viewer reads beyond `CALLS`. The page and its server ship together, so none is a promise. */
export const VIEWS = {
  reel: z.strictObject({ plan, since: seq }),
  part: z.strictObject({ plan, subplan, until: seq.optional() }),
  output: z.strictObject({ plan, seq }),
  patch: z.strictObject({ plan, subplan }),
  decisions: z.strictObject({ plan, subplan }),
  causes: z.strictObject({ plan }),
};

export type ViewName = keyof typeof VIEWS;
export type ViewInput<Name extends ViewName> = z.infer<(typeof VIEWS)[Name]>;

export function isView(name: string): name is ViewName {
  return Object.hasOwn(VIEWS, name);
}
