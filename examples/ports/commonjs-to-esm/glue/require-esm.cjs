// The tests stay CommonJS, and name modules without an extension. For them alone, `require` also
// finds an `.mjs` file and gives its default export. The package's own files get no such help.
const { existsSync } = require('node:fs');
const Module = require('node:module');
const { resolve, sep } = require('node:path');
const { isModuleNamespaceObject } = require('node:util').types;

const tests = resolve('test') + sep;
const { require: load } = Module.prototype;

Module.prototype.require = function (name) {
  if (!this.filename?.startsWith(tests) || !name.startsWith('.')) return load.call(this, name);
  const ported = `${resolve(this.path, name)}.mjs`;
  const loaded = load.call(this, existsSync(ported) ? ported : name);
  return isModuleNamespaceObject(loaded) ? loaded.default : loaded;
};
