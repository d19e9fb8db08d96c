import { groupBy } from '../collections.js';
import { placeholdersIn } from '../placeholders.js';
import { commandsOf, type Settings } from '../settings/schema.js';
import { commandsAmong } from '../settings/workers.js';
import type { Leaf } from '../work.js';

const OUTPUT_PART = /(?<![$\\])\{(dir|stem|ext)\}/;

/** What is allowed, and seldom what the user meant. */
export function pitfallsOf(settings: Settings, leaves: readonly Leaf[]): string[] {
  return [...strayParts(settings), ...sharedOutputs(settings, leaves)];
}

function strayParts(settings: Settings): string[] {
  return commandsOf(settings).flatMap((command) => {
    const [part] = OUTPUT_PART.exec(command) ?? [];
    return part
      ? `${part} is filled in only in --output, and stays as it is in \`${command}\`. Use {output}.`
      : [];
  });
}

function sharedOutputs({ workers }: Settings, leaves: readonly Leaf[]): string[] {
  const writesForEachFile = commandsAmong(workers)
    .map(placeholdersIn)
    .some((used) => used.has('output') && (used.has('file') || used.has('original')));
  for (const { products } of writesForEachFile ? leaves : []) {
    for (const [output, [first, second]] of groupBy(products, ({ outputs }) => outputs[0])) {
      if (!output || !first || !second || first.input === second.input) continue;
      return [
        `${first.input} and ${second.input} share the output ${output}. A worker with {file} runs for each, so the second may overwrite the first. With {files} it runs once.`,
      ];
    }
  }
  return [];
}
