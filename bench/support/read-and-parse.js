// The least that finding a repository's imports takes. It resolves none of them.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

import { parseSync } from 'oxc-parser';

const listing = execFileSync('git', ['ls-files', '-z'], { encoding: 'utf8', maxBuffer: Infinity });
let imports = 0;
for (const path of listing.split('\0').slice(0, -1)) {
  imports += parseSync(path, readFileSync(path, 'utf8'), { rawTransfer: true }).module.staticImports
    .length;
}
console.log(imports);
