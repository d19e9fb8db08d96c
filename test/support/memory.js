// A model that meets an error, and mends it with or without the help of memory.
import { calls, DONE, leafOf, turnOf, write } from './scripted.js';

/** Fails on a file that says `legacy`, as a compiler would. */
export const COMPILE =
  '! grep -q legacy {file} || { echo {file}"(1,1): error TS2304: Cannot find name \'legacy\'."; exit 1; }';

/** The entries that a text shows a model. */
export const recalledIn = (text) =>
  [...text.matchAll(/^<memory>\n(.*?)\n<\/memory>/gms)].flatMap(([, lines]) =>
    lines.split('\n').map((line) => JSON.parse(line)),
  );

export const isRetry = ({ messages }) => messages[0].text.includes('was not accepted');

/** Writes what does not compile, and mends that once it is told. */
export const stumbling = (request) => {
  const path = leafOf(request);
  if (turnOf(request) > 0) return DONE;
  return calls(write(path, isRetry(request) ? `mended in ${path}\n` : 'legacy\n'));
};

/** What was recalled at the start of each conversation about a leaf. */
export const openingsOf = ({ requests }, leaf) =>
  requests
    .filter((request) => leafOf(request) === leaf && turnOf(request) === 0)
    .map(({ messages }) => recalledIn(messages[0].text));

export const ONE_BY_ONE = { max_parallel_subplans: 1 };
