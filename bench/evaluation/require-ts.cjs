// Lets a package's tests, unchanged, load a module that has become TypeScript.
const { readFileSync } = require('node:fs');
const Module = require('node:module');

// A file that names `./queue.js` finds `queue.ts`, as it would once that is compiled.
const load = Module.prototype.require;
Module.prototype.require = function (name) {
  return load.call(this, name.replace(/^(\..*\/data_structures\/\w+)\.js$/, '$1'));
};

require.extensions['.ts'] = (module, fileName) => {
  const { outputText } = require('typescript').transpileModule(readFileSync(fileName, 'utf8'), {
    fileName,
    // Files that are not ported yet call their parent as a function, which a native class forbids.
    compilerOptions: { module: 'commonjs', target: 'es5', downlevelIteration: true },
  });
  module._compile(outputText, fileName);
};
