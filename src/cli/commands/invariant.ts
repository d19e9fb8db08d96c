import { Option, type Command } from 'commander';

import { isTextOnly, ruleOf } from '../../domain/settings/invariants.js';
import type { Invariant, InvariantPlace, InvariantView } from '../../index.js';
import { define, group } from '../define.js';
import { repeatable } from '../options.js';
import { printable } from '../text/paint.js';
import { table } from '../text/table.js';

interface AddFlags extends InvariantPlace, Pick<Invariant, 'forbid' | 'check' | 'paths' | 'when'> {
  forbidCode?: string;
  forbidPaths?: string[];
  nonOverridable?: true;
}

const places = [
  new Option('--global', 'in your own config.toml, for all projects'),
  new Option('--action <name>', "in that action's file"),
];

export function addInvariantCommands(program: Command): void {
  const invariant = group(
    program,
    'invariant',
    'Keep rules that every change must meet',
    'agents invariant list',
  );

  define<[string, string?], AddFlags>(invariant, {
    usage: 'add <name> [text]',
    description:
      "Add an invariant to the project's config.toml. One in words alone is judged by a model",
    example: `agents invariant add no-eval "No new use of eval" --forbid '\\beval\\('`,
    options: [
      new Option('--forbid <regex>', 'no added line may match it'),
      new Option('--forbid-code <pattern>', 'no added code may match this ast-grep pattern'),
      repeatable('--forbid-paths <glob>', 'paths that no change may touch'),
      new Option('--check <cmd>', 'a command that exits 0 while the rule holds'),
      repeatable('--paths <glob>', 'the files that it is about'),
      new Option('--when <when>', 'with apply, only the whole change has to meet it').choices([
        'always',
        'apply',
      ]),
      new Option('--non-overridable', 'no narrower scope can replace it, and nobody can waive it'),
      ...places,
    ],
    async run({ runtime, output, args: [name, text], flags }) {
      const {
        forbid,
        forbidCode: forbid_code,
        forbidPaths: forbid_paths,
        check,
        paths,
        when,
      } = flags;
      const own = {
        name,
        text,
        forbid_paths,
        forbid,
        forbid_code,
        check,
        paths,
        when,
        non_overridable: flags.nonOverridable,
      };
      // A name alone is the rule itself.
      const added = await runtime.invariants.add(
        isTextOnly(own) ? { ...own, text: text ?? name } : own,
        flags,
      );
      output.result(
        added,
        ({ path }) => `${invariantTable([added])}\n\n${printable(`Added to ${path}`)}`,
      );
    },
  });

  define<[], InvariantPlace>(invariant, {
    usage: 'list',
    description: 'List the invariants, with the scope of each and whether it holds',
    example: 'agents invariant list --action modernize',
    options: [new Option('--action <name>', 'also those of an action')],
    async run({ runtime, output, flags }) {
      output.result(await runtime.invariants.list(flags), invariantTable);
    },
  });

  define<[string], InvariantPlace>(invariant, {
    usage: 'remove <name>',
    description: "Remove an invariant from the project's config.toml",
    example: 'agents invariant remove no-eval',
    options: places,
    async run({ runtime, output, args: [name], flags }) {
      output.result(await runtime.invariants.remove(name, flags), ({ path }) =>
        printable(`Removed ${name} from ${path}`),
      );
    },
  });
}

function invariantTable(invariants: readonly InvariantView[]): string {
  const rows = invariants.map((one) => [
    one.name,
    one.scope,
    one.enforced ? (one.non_overridable ? 'non-overridable' : 'enforced') : 'overridden',
    ruleOf(one),
  ]);
  return table(['INVARIANT', 'SCOPE', 'STATUS', 'RULE'], rows, 'No invariants.');
}
