import { Command, InvalidArgumentError, Option } from 'commander';

import { PRODUCT } from '../domain/product.js';
import { withExample } from './define.js';
import { SPECIAL_FORMATS } from './output.js';

/** `agents` with its own options, and as yet no command. */
export function buildRoot(): Command {
  const program = new Command('agents')
    .description(PRODUCT.description)
    .version(PRODUCT.version)
    .addOption(
      new Option(
        '--format <format>',
        'the form of the result; markdown is for `plan show`, mermaid and svg for `plan tree`',
      )
        .choices(['text', 'json', ...Object.keys(SPECIAL_FORMATS)])
        .default('text'),
    )
    .option('--verbose', 'log every event to standard error, as JSON lines')
    .addOption(
      new Option(
        '--server <url>',
        'do `run`, `plan`, `session`, `events`, `trust` and `trigger` on that `agents serve`',
      )
        .env('CLEVERAGENTS_SERVER')
        .argParser((text) => (text === '' ? false : parseOrigin(text))),
    )
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined })
    .exitOverride();
  return withExample(
    program,
    `agents run "Use const and let" --files 'src/**/*.js' --command 'npx lebab --replace {file} -t let' --validate 'npm test'`,
  );
}

export function parseOrigin(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url;
  throw new InvalidArgumentError(
    'It has to be an address with no path, such as http://127.0.0.1:7420.',
  );
}
