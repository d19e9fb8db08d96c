import { z } from 'zod';

import { MAX_LINKS } from '../../memory/entry.js';
import { ownTool } from './own-tool.js';

export const MAX_NOTES_PER_LEAF = 5;

export const rememberTool = ownTool(
  'remember',
  'Note a lasting fact about this repository that took work to find, and would save work in other tasks. It is kept if your part is accepted. No secrets, and no reports of progress.',
  z.object({
    fact: z.string().trim().min(1).max(500),
    links: z.array(z.string().max(12)).max(MAX_LINKS).default([]).describe('Ids of related facts.'),
  }),
);
