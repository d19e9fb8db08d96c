// Turns each `require('./x.mjs').default` of a file into an import at its top.
import { readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'node:path';

const file = process.argv[2];
const imports = new Set();
const body = readFileSync(file, 'utf8').replace(/require\('([^']+)'\)\.default/g, (_, path) => {
  const name = parse(path).name.replace(/[_-](.)/g, (_, letter) => letter.toUpperCase());
  imports.add(`import ${name} from '${path}';\n`);
  return name;
});
writeFileSync(file, `${[...imports].join('')}\n${body}`);
