// The library's surface as the compiler sees it, with every type of the project that it reaches.
import { format } from 'prettier';
import ts from 'typescript';

import { page } from './markdown.js';

const ENTRY = 'dist/index.d.ts';
const { SymbolFlags, TypeFlags, SignatureKind } = ts;

class Surface {
  /** The types that are printed by name. It grows as they are printed. */
  #names = new Map();

  constructor() {
    const options = {
      strict: true,
      module: ts.ModuleKind.NodeNext,
      target: ts.ScriptTarget.ES2023,
    };
    const program = ts.createProgram([ENTRY], options);
    this.checker = program.getTypeChecker();
    this.exports = this.checker
      .getExportsOfModule(this.checker.getSymbolAtLocation(program.getSourceFile(ENTRY)))
      .map((alias) => ({ name: alias.name, symbol: this.checker.getAliasedSymbol(alias) }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  declarations() {
    for (const { name, symbol } of this.exports)
      if (symbol.flags & SymbolFlags.Type)
        this.#names.set(this.checker.getDeclaredTypeOfSymbol(symbol), name);
    const exported = this.exports.map((one) => `export ${this.#declaration(one)}`);
    const reached = [];
    for (const [type, name] of this.#names)
      if (!this.exports.some((one) => one.name === name))
        reached.push(`type ${name} = ${this.#expanded(type)};`);
    return [...exported, ...reached.sort()];
  }

  #declaration({ name, symbol }) {
    const { checker } = this;
    const value = checker.getTypeOfSymbol(symbol);
    if (symbol.flags & SymbolFlags.Function)
      return `function ${name}${this.#signature(value.getCallSignatures()[0], ':')};`;
    if (symbol.flags & SymbolFlags.Variable) {
      const keys = value.getProperties().map((key) => `'${key.name}'`);
      return `const ${name}: Record<${keys.join(' | ')}, AnyStateMachine>;`;
    }
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (this.#isExperimental(symbol)) return `type ${name} = Experimental;`;
    if (!(symbol.flags & SymbolFlags.Class)) return `type ${name} = ${this.#expanded(type)};`;
    const [{ parameters }] = checker.getSignaturesOfType(value, SignatureKind.Construct);
    return `class ${name} { constructor(${this.#parameters(parameters)}); ${this.#members(type)} }`;
  }

  #isExperimental(symbol) {
    return symbol.getJsDocTags(this.checker).some(({ name }) => name === 'experimental');
  }

  #text(type) {
    if (this.#names.has(type)) return this.#names.get(type);
    if (this.checker.isTupleType(type))
      return `[${this.checker.getTypeArguments(type).map((one) => this.#text(one))}]`;
    const symbol = type.aliasSymbol ?? type.symbol;
    const isOwn = symbol?.declarations?.every(
      (one) => !one.getSourceFile().fileName.includes('node_modules'),
    );
    const isNamed =
      symbol?.flags & (SymbolFlags.Interface | SymbolFlags.Class | SymbolFlags.TypeAlias);
    if (isNamed && isOwn && !type.aliasTypeArguments) {
      const isTaken = [...this.#names.values()].includes(symbol.name);
      return this.#names.set(type, isTaken ? `${symbol.name}2` : symbol.name).get(type);
    }
    // A library's own name for a type stands for it.
    if (type.aliasSymbol && !type.aliasTypeArguments && !isOwn) return symbol.name;
    if (!isNamed || isOwn || type.aliasSymbol) return this.#expanded(type);
    const given =
      type.objectFlags & ts.ObjectFlags.Reference ? this.checker.getTypeArguments(type) : [];
    const isGeneric = /Array|Promise|Generator/.test(symbol.name) && symbol.name !== 'ArrayBuffer';
    return isGeneric ? `${symbol.name}<${this.#text(given[0])}>` : symbol.name;
  }

  /** The members of a union are sorted, since the compiler's order depends on what else it has seen. */
  #expanded(type) {
    const isNullable = type.isUnion() && type.types.some(({ flags }) => flags & TypeFlags.Null);
    if (isNullable && this.#names.has(type.getNonNullableType()))
      return `${this.#text(type.getNonNullableType())} | null`;
    if (type.isUnion()) {
      const members = type.types
        .map((one) => `(${this.#text(one)})`)
        .sort()
        .join(' | ');
      return members.includes('(true)') && members.includes('(false)')
        ? members.replace('(false)', 'boolean').replace(' | (true)', '')
        : members;
    }
    if (!(type.flags & (TypeFlags.Object | TypeFlags.Intersection)))
      return this.checker.typeToString(type);
    const [call] = type.getCallSignatures();
    if (call) return this.#signature(call, ' =>');
    const bases = (type.getBaseTypes() ?? []).filter((base) => this.#names.has(base));
    const own = `{ ${this.#members(type, bases)} }`;
    return [...bases.map((base) => this.#text(base)), own].join(' & ');
  }

  #members(type, bases = []) {
    const indexes = this.checker
      .getIndexInfosOfType(type)
      .map((info) => `[key: string]: ${this.#text(info.type)};`);
    const members = this.checker
      .getPropertiesOfType(type)
      .filter((member) => !bases.some((base) => base.getProperty(member.name) === member))
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map((member) => this.#binding(member, member.flags & SymbolFlags.Optional));
    return [...indexes, ...members.map((member) => `${member};`)].join(' ');
  }

  #binding(symbol, isOptional, name = symbol.name) {
    const type = this.checker.getTypeOfSymbol(symbol);
    const text = this.#isExperimental(symbol)
      ? 'Experimental'
      : this.#text(isOptional && type.isUnion() ? type.getNonNullableType() : type);
    return `${name}${isOptional ? '?' : ''}: ${text}`;
  }

  #parameters(symbols) {
    const texts = symbols.flatMap((symbol) => {
      const type = this.checker.getTypeOfSymbol(symbol);
      if (!this.checker.isTupleType(type)) {
        const isOptional = this.checker.isOptionalParameter(symbol.valueDeclaration);
        return this.#binding(
          symbol,
          isOptional,
          symbol.name.startsWith('__') ? 'options' : symbol.name,
        );
      }
      return this.checker.getTypeArguments(type).map((element, at) => {
        const declaration = type.target.labeledElementDeclarations?.[at];
        const isOptional = type.target.elementFlags[at] & ts.ElementFlags.Optional;
        const text = this.#text(isOptional ? element.getNonNullableType() : element);
        return `${declaration?.name.text ?? 'options'}${isOptional ? '?' : ''}: ${text}`;
      });
    });
    return texts.join(', ');
  }

  #signature(signature, arrow) {
    return `(${this.#parameters(signature.parameters)})${arrow} ${this.#text(signature.getReturnType())}`;
  }
}

export async function apiReport() {
  const source = new Surface().declarations().join('\n\n');
  const code = await format(source, { parser: 'typescript', singleQuote: true, printWidth: 100 });
  return page(
    '# API report',
    'All that [the library](library.md) exports, and then the types that those reach. It is a promise: a later release may add to it, and takes nothing away. `Experimental` marks what is left out of that.',
    `\`\`\`ts\n${code}\`\`\``,
  );
}
