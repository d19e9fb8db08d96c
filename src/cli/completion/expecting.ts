import type { CommandOutline, Values } from './outline.js';

/** What may stand at the cursor. `lead` is the part of its word that stays, as `--format=` does. */
export interface Expected extends Values {
  lead: string;
}

/** `words` are those after `agents`, and the last is the one that is being typed. */
export function expectedAfter(root: CommandOutline, words: readonly string[]): Expected {
  let [command, options, position] = [root, root.options, 0];
  let awaited: Values | undefined;
  let takesOptions = true;
  const valueOf = (flag: string): Values | undefined =>
    options.find(({ word }) => word === flag)?.value;

  for (const word of words.slice(0, -1)) {
    const child = command.commands.find((one) => one.word === word);
    if (awaited) awaited = undefined;
    else if (takesOptions && word === '--') takesOptions = false;
    else if (takesOptions && word.startsWith('-')) awaited = valueOf(word);
    else if (child) [command, options] = [child, [...child.options, ...root.options]];
    else position++;
  }

  const current = words.at(-1) ?? '';
  if (awaited) return { ...awaited, lead: '' };
  if (takesOptions && current.startsWith('-')) {
    const [lead] = /^--[^=]+=/.exec(current) ?? [];
    return lead ? { ...valueOf(lead.slice(0, -1)), lead } : { choices: options, lead: '' };
  }
  if (command.commands.length > 0) return { choices: position ? [] : command.commands, lead: '' };
  const argument = command.args.find(
    ({ repeats }, at) => at === position || (repeats && at < position),
  );
  return { ...(argument ?? { choices: takesOptions && current === '' ? options : [] }), lead: '' };
}
