import type { Enclosure } from './shell.js';

/** Leaves a command all of the user's rights, and their whole environment. */
export const noEnclosure: Enclosure = ({ env }) =>
  Promise.resolve({ words: [], env, prelude: '', explain: () => [] });
