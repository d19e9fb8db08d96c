import { buildProgram } from '#dist/cli/program.js';

import { page, table } from './markdown.js';

const optionTable = ({ options }) =>
  options.length === 0
    ? []
    : [
        table(
          ['option', 'meaning'],
          options.map(({ flags, description }) => [`\`${flags}\``, description]),
        ),
      ];

function sections(command, parents) {
  const name = `${parents} ${command.name()}`;
  if (command.commands.length > 0)
    return command.commands.flatMap((child) => sections(child, name));
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const usage = `${name} ${command.usage().replace('[options]', '').trim()}`.trim();
  const example = help.split('Example:')[1].trim();
  return [
    `## \`${usage}\``,
    `${command.description()}.`,
    `\`\`\`sh\n${example}\n\`\`\``,
    ...optionTable(command),
  ];
}

export function commandReference() {
  const program = buildProgram();
  return page(
    '# Commands',
    'An id can be given by a unique prefix, and a subplan also by one of its files. Exit codes and JSON are in [Scripting](scripting.md). Every command takes these options:',
    optionTable(program),
    program.commands.flatMap((command) => sections(command, 'agents')),
  );
}
