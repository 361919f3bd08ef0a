// Tells whether some tests have changed what others in this process would meet. Each `watch` returns a function that
// says whether anything has changed since. No getter or proxy is run, so that watching changes nothing.
const Module = require("module");
const { types } = require("util");

const MAX_OBJECTS = 300000; // past either, everything counts as changed
const MAX_FUNCTIONS = 10000;
const ASSERTS = /\/node_modules\/(mocha|chai|should|expect|expect\.js|unexpected|power-assert)\//;
const OF_MOCHA = /^(x?(describe|context|it|specify)|(before|after)(Each)?|suite(Setup|Teardown)?|test|setup|teardown|run)$/;
const OF_NODE = /^(_|sys$|punycode$|wasi$)/; // these warn when they are required

const isObject = (value) => Object(value) === value && !types.isProxy(value);
const isLibrary = (path) => !path.includes(`${process.env.BONDSMITH_CHECKOUT}/`) || path.includes("/node_modules/");
const exportsOf = (path) => (Object.getOwnPropertyDescriptor(Module._cache[path] || {}, "exports") || {}).value;
const loaded = (isWanted) => Object.keys(Module._cache).filter(isWanted).map(exportsOf);
const descriptors = (object) => Reflect.ownKeys(object).map((key) => [key, Object.getOwnPropertyDescriptor(object, key) || {}]);
const differ = (one, other) => one.length !== other.length || one.some((each, at) => !Object.is(each, other[at]));

class Snapshot {
  constructor() {
    this.readings = [];
    this.seen = new Set();
  }

  take(read) {
    const values = read();
    this.readings.push([read, values]);
    return values;
  }

  hasChanged() {
    return this.readings.some(([read, values]) => differ(values, read()));
  }

  // A library is watched for what is set on it, and for stubs further in. The rest of it may change with use.
  addSurface(object, { depth = 0, onlyFunctions = depth > 0 } = {}) {
    if (!isObject(object) || this.seen.has(object) || types.isModuleNamespaceObject(object) || ArrayBuffer.isView(object)) return;
    const lazy = new Set(descriptors(object).filter(([, { get }]) => get).map(([key]) => key));
    const isSetting = (key) => typeof key === "string" && !lazy.has(key) && !(object === global && (OF_MOCHA.test(key) || key === "__coverage__"));
    const properties = () => descriptors(object).filter(([key]) => isSetting(key));
    this.seen.add(object);
    this.take(() => properties().flatMap(([key, { value }]) => (!onlyFunctions || typeof value === "function" ? [key, value] : [])));
    for (const [key, { value }] of properties()) if (!depth || key === "prototype") this.addSurface(value, { depth: depth + 1 });
  }

  addNode() {
    const names = process.moduleLoadList.map((each) => each.replace("NativeModule ", ""));
    const modules = Module.builtinModules.filter((name) => names.includes(name) && !OF_NODE.test(name));
    modules.forEach((name) => this.addSurface(require(name)));
    this.addOpen("TCPServerWrap");
  }

  // Only more of a kind count: one that was open before may end at any time.
  addOpen(kind) {
    const count = () => (process.getActiveResourcesInfo ? process.getActiveResourcesInfo().filter((each) => each === kind).length : 0);
    const before = count();
    this.take(() => [count() > before]);
  }
}

// Reads what only a debugger can: the variables of closures and modules, and private fields.
class Inspector {
  constructor() {
    this.session = new (require("inspector").Session)();
    this.session.connect();
    this.scripts = new Map();
    this.session.on("Debugger.scriptParsed", ({ params }) => this.scripts.set(params.scriptId, params));
    this.post("Debugger.enable"); // and for good: turning it off would drop what c8 has counted
    this.post("Debugger.setSkipAllPauses", { skip: true });
    global.bondsmithBox = this.box = {};
    this.boxId = this.post("Runtime.evaluate", { expression: "bondsmithBox" }).result.objectId;
    delete global.bondsmithBox;
  }

  post(method, parameters) {
    let answer;
    this.session.post(method, parameters, (error, result) => (answer = { error, result }));
    if (answer.error) throw answer.error;
    return answer.result;
  }

  onBox(functionDeclaration, given = []) {
    return this.post("Runtime.callFunctionOn", { objectId: this.boxId, functionDeclaration, arguments: given }).result;
  }

  properties(object) {
    this.box.value = object;
    const { objectId } = this.onBox("function () { return this.value }");
    return this.post("Runtime.getProperties", { objectId, ownProperties: true });
  }

  values(properties) {
    const given = properties.map(({ value: { objectId, value, unserializableValue } = {} }) => ({ objectId, value, unserializableValue }));
    this.onBox("function (...all) { this.value = all }", given);
    return this.box.value;
  }

  privateFields(object) {
    return this.values(this.properties(object).privateProperties || []);
  }

  // A function's script, and the variables of each scope around it but the global ones, from the innermost.
  closure(fn) {
    const { internalProperties: inner = [] } = this.properties(fn);
    const [place, scopes] = ["[[FunctionLocation]]", "[[Scopes]]"].map((name) => inner.find((each) => each.name === name));
    if (!place || !scopes) return { scopes: [], bound: this.values(inner.filter(({ name }) => /Target|BoundThis/.test(name))) };
    const own = Array.from(this.values([scopes])[0]).filter(({ description }) => !/^(Global|Script)/.test(description));
    return { script: this.scripts.get(place.value.value.scriptId), scopes: own.map(({ object }) => object), bound: [] };
  }
}

// All that can be reached from the project's own modules and globals.
class ProjectSnapshot extends Snapshot {
  constructor(inspector) {
    super();
    this.inspector = inspector;
    this.moduleScopes = new Set();
    this.functions = 0;
  }

  addAll(roots) {
    const waiting = [...roots];
    while (waiting.length) {
      const object = waiting.pop();
      if (!isObject(object) || this.seen.has(object) || object instanceof Module) continue;
      if (this.seen.add(object).size > MAX_OBJECTS || this.functions > MAX_FUNCTIONS) throw new RangeError("too much to watch");
      for (const each of this.take(() => contents(object))) waiting.push(each);
      for (const each of this.hiddenIn(object)) waiting.push(each);
    }
  }

  hiddenIn(object) {
    const { inspector } = this;
    const { value: maker } = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(object) || {}, "constructor") || {};
    const fields = [object, maker].some(hasPrivateFields) ? this.take(() => inspector.privateFields(object)) : [];
    if (typeof object !== "function") return fields;
    this.functions++;
    const { script, scopes, bound } = inspector.closure(object);
    // The functions of a module all share its outermost scope. Of a library's, only the state of a thing that it made counts.
    const isOurs = script && !isLibrary(decodeURI(script.url));
    const count = !isOurs ? Math.min(scopes.length - 1, 1) : scopes.length - this.moduleScopes.has(script);
    if (isOurs && scopes.length) this.moduleScopes.add(script);
    const variables = () => inspector.closure(object).scopes.slice(0, count).flatMap(contents);
    return [...fields, ...bound, ...(count > 0 ? this.take(variables) : [])];
  }
}

const hasPrivateFields = (maker) => typeof maker === "function" && /^class[^]*\.#\w/.test(Function.prototype.toString.call(maker));

function contents(object) {
  if (ArrayBuffer.isView(object)) return [Buffer.from(object.buffer, object.byteOffset, object.byteLength).toString("latin1")];
  const own = descriptors(object).flatMap(([key, { value, get }]) => [key, get || value]);
  if (types.isMap(object)) return own.concat([...Map.prototype.entries.call(object)].flat());
  if (types.isSet(object)) return own.concat([...Set.prototype.values.call(object)]);
  return own.concat([types.isDate(object) ? Date.prototype.getTime.call(object) : Object.getPrototypeOf(object)]);
}

// What a test needs in order to fail.
exports.watchAssertions = () => {
  const snapshot = new Snapshot();
  const libraries = [require("assert"), ...loaded((path) => ASSERTS.test(path))];
  libraries.forEach((each) => snapshot.addSurface(each, { onlyFunctions: true }));
  return () => snapshot.hasChanged();
};

// Node's own modules, which are all that jest lets test files share.
exports.watchNode = () => {
  const snapshot = new Snapshot();
  snapshot.addNode();
  return () => snapshot.hasChanged();
};

// Tools keep theirs, such as `__coverage__`, under names that no test would choose.
exports.globalNames = () => Object.keys(global).filter((name) => !OF_MOCHA.test(name) && !name.startsWith("__"));

// What cannot be watched counts as changed.
exports.watchAll = async () => {
  try {
    const snapshot = new ProjectSnapshot(new Inspector());
    const scripts = [...snapshot.inspector.scripts.values()];
    const modules = scripts.filter(({ isModule, url }) => isModule && url.startsWith("file:"));
    const namespaces = await Promise.all(modules.filter(({ url }) => !isLibrary(decodeURI(url))).map(({ url }) => import(url)));
    const counters = global.__coverage__ || {}; // nyc's
    [counters, ...Object.values(counters), Module._cache, Module._pathCache].forEach((each) => snapshot.seen.add(each));
    snapshot.take(() => [process.cwd(), ...Object.entries(process.env).flat()]);
    const paths = Object.keys(Module._cache);
    snapshot.take(() => paths.map(exportsOf));
    snapshot.addNode();
    snapshot.addOpen("Timeout");
    const globals = exports.globalNames().map((name) => Object.getOwnPropertyDescriptor(global, name).value);
    const added = globals.filter((each) => isObject(each) && each !== global && !snapshot.seen.has(each));
    [global, ...loaded(isLibrary)].forEach((each) => snapshot.addSurface(each));
    added.forEach((each) => snapshot.seen.delete(each));
    snapshot.addAll([...added, ...namespaces, ...loaded((path) => !isLibrary(path))]);
    return () => snapshot.hasChanged();
  } catch (error) {
    return () => true;
  }
};
