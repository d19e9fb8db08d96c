// Points every importer, and `main` in package.json, at the `.mjs` files that are its arguments.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const renamed = new Set(process.argv.slice(2));

function rewrite(file, pattern, replacement) {
  const text = readFileSync(file, 'utf8').replace(pattern, (whole, path) => {
    const moved = `${path.replace(/\.js$/, '')}.mjs`;
    return renamed.has(join(dirname(file), moved)) ? replacement(moved) : whole;
  });
  writeFileSync(file, text);
}

const listing = execFileSync('git', ['ls-files', '-z', '*.js', ':!test'], { encoding: 'utf8' });
for (const file of listing.split('\0').slice(0, -1)) {
  rewrite(file, /require\(\s*'(\.[^']*)'\s*\)/g, (path) => `require('${path}').default`);
}
rewrite('package.json', /"main": "([^"]+)"/, (path) => `"main": "${path}"`);
