import { Tree, type Parser } from '@lezer/common';

import type { Sources } from './sources.js';

const STEPS_PER_PAUSE = 256;

/** A file's syntax tree, made in steps so that a large one neither blocks nor outlasts a cancel. */
export async function parse(parser: Parser, source: string, sources: Sources): Promise<Tree> {
  const partial = parser.startParse(source);
  for (let steps = 0; ; steps++) {
    if (steps % STEPS_PER_PAUSE === 0) await sources.pause();
    try {
      const tree = partial.advance();
      if (tree) return tree;
    } catch (error) {
      // Thousands of nested expressions can overflow the stack. All of the file then counts as code.
      if (error instanceof RangeError) return Tree.empty;
      throw error;
    }
  }
}
