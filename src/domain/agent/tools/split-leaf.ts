import { z } from 'zod';

import { must } from '../../collections.js';
import { checkSound } from '../../prevention/decisions.js';
import { Problem } from '../../problem.js';
import type { PlanExcerpt } from '../../records/excerpt.js';
import { matchGlobs, matchProtected } from '../../scope.js';
import { commonFolder } from '../../strategy/leaves.js';
import { checkOwners, insidePath } from '../../strategy/outputs.js';
import { isRisky } from '../../strategy/risk.js';
import { validationsFor } from '../../validations.js';
import { claimsOf, type Leaf, type Split } from '../../work.js';
import { ownTool } from './own-tool.js';

const MAX_PARTS = 12;

const schema = z.object({
  reason: z.string().max(500),
  confidence: z
    .number()
    .min(0)
    .max(1)
    .optional()
    .describe('How sure you are that each part can pass.'),
  parts: z
    .array(
      z.object({
        files: z.array(z.string().min(1)).min(1).describe('Paths or globs, among your files.'),
        instructions: z.string().max(4000).default(''),
        outputs: z.array(z.string()).default([]).describe('New files that it has to create.'),
      }),
    )
    .min(2)
    .max(MAX_PARTS),
  in_order: z.boolean().default(false).describe('Each part builds on the one before it.'),
});

export const splitLeafTool = ownTool(
  'split_leaf',
  'If your files are too many for one agent, split them into parts, which other agents do and which each have to pass the validations. The last part runs after the others, and also gets the files that no part lists. This ends your work and drops your edits, so call it first.',
  schema,
);

/** Under a group validation, the leaves that stand or fall together are fixed when work starts. */
export function canSplit({ status }: PlanExcerpt, leaf: Leaf): boolean {
  return leaf.files.length > 1 && validationsFor.group(status.config.settings).length === 0;
}

/** The leaf lives on as the last part and needs the others, so whatever needs it waits for all. */
export function splitOf(
  leaf: Leaf,
  epoch: number,
  { reason, confidence, parts, in_order }: z.infer<typeof schema>,
): Split {
  const groupId = `${leaf.id}-${epoch}`;
  let left = leaf.files;
  const others = parts.slice(0, -1).map((part, at): Leaf => {
    const matches = matchGlobs(part.files);
    const files = left.filter(matches);
    left = left.filter((path) => !matches(path));
    if (files.length === 0 || left.length === 0) {
      const message = `Part ${files.length === 0 ? at + 1 : parts.length} would have no file of its own.`;
      throw new Problem('bad_input', message, 'Give each part some of your files.');
    }
    const own = narrowed(leaf, files, part.instructions);
    // Only a leaf that may create any file can hand that right on.
    const outputs = leaf.unbounded ? part.outputs.map((path) => insidePath(path, `"${path}"`)) : [];
    const inputs =
      own.products.length > 0 ? own.products : files.map((input) => ({ input, outputs: [] }));
    return {
      ...own,
      id: `${groupId}.${at + 1}`,
      parent: groupId,
      group: leaf.group ?? commonFolder(files),
      products: outputs.length > 0 ? [...inputs, { input: null, outputs }] : own.products,
      needs: in_order && at > 0 ? [...leaf.needs, `${groupId}.${at}`] : leaf.needs,
      unbounded: false,
    };
  });
  const kept = narrowed(leaf, left, must(parts.at(-1)).instructions);
  return {
    reason,
    confidence,
    kept: {
      ...kept,
      products: [...kept.products, ...leaf.products.filter(({ input }) => input === null)],
      needs: [...leaf.needs, ...others.map(({ id }) => id)],
    },
    added: [
      { kind: 'group', id: groupId, parent: leaf.parent, title: `parts of ${leaf.title}` },
      ...others,
    ],
  };
}

/** Refuses parts that would write one file, or one that none may write. */
export function checkSplit({ status }: PlanExcerpt, { kept, added }: Split): void {
  const { settings } = status.config;
  const parts = [...added.filter((part) => part.kind === 'leaf'), kept];
  const claims = parts.map((part, at) => ({
    owner: `part ${at + 1}`,
    paths: [...part.files, ...claimsOf(part)],
  }));
  checkOwners(claims, matchProtected(settings.scope), 'Give each file to one part.');
  checkSound(settings, [], added);
}

function narrowed(leaf: Leaf, files: string[], instructions: string): Leaf {
  const own = new Set<string | null>(files);
  return {
    ...leaf,
    title: files.length === 1 ? must(files[0]) : `${must(files[0])} and ${files.length - 1} more`,
    files,
    products: leaf.products.filter(({ input }) => own.has(input)),
    weight: (leaf.weight * files.length) / leaf.files.length,
    risky: leaf.risky && files.some(isRisky),
    instructions: [leaf.instructions, instructions].filter(Boolean).join('\n\n'),
  };
}
