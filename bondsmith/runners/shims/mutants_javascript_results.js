// Follows mutants_javascript.js in a mutant, and is written by the same rules. Gives the wrong result for a true one.
// `wrong` is a value of `Wrong`. `plain` is the stand-in of a function that is known to give a number, text or boolean.
// `owner` tells the function from others. It is 0 for a generator.
/* istanbul ignore next */
function WRONG(wrong, result, plain, owner) {
  var Object = globalThis.Object, Proxy = globalThis.Proxy, Reflect = globalThis.Reflect, Promise = globalThis.Promise;
  var DEPTH = 6, STAND_IN_DEPTH = 4, ROOM = 5000, WORD = "mutant";
  var isConstant = wrong === "constant", room = ROOM;
  if (wrong === "shifted" || isConstant) return whole(result, true);
  if (plain === void 0) return standIn(result, void 0, 0, true);
  return kindOf(result) === "Promise" ? result.then(function () { return plain; }) : plain;

  function kindOf(value) {
    return Object.prototype.toString.call(value).slice(8, -1);
  }

  function isObject(value) {
    return Object(value) === value;
  }

  function noted(other, value, place) {
    if (!WRONG.hasAltered && !Object.is(other, value)) {
      WRONG.hasAltered = true;
      SAY("ALTERED", shown(other) + " in place of " + shown(value) + (place ? " at " + place : ""));
    }
    return other;
  }

  function shown(value) {
    if (globalThis.Array.isArray(value)) return "a list of " + value.length;
    return typeof value === "string" ? globalThis.JSON.stringify(value.slice(-60)) : globalThis.String(value).slice(0, 60);
  }

  // All that a function gives. The sign of a number is not kept here, since it is all that a comparison for `sort` says.
  function whole(value, isOwn) {
    room = ROOM;
    if (kindOf(value) === "Promise") return later(value, function (given) { return whole(given, isOwn); });
    if (isConstant && isOwn && (value === null || value === void 0)) return noted(7, value);
    if (isConstant && typeof value === "number" && value < 0) return noted(7, value);
    return altered(isConstant && isOwn && owner ? likeTheFirst(value) : value, 0, "");
  }

  // The class of a result may be all that it says, and so every result has that of the first.
  function likeTheFirst(value) {
    var first = "first" + owner in WRONG ? WRONG["first" + owner] : (WRONG["first" + owner] = value);
    return Object.getPrototypeOf(Object(first)) === Object.getPrototypeOf(Object(value)) ? value : first;
  }

  function later(promise, alter) {
    return Object.assign(promise.then(alter), withoutSymbols(promise));
  }

  function withoutSymbols(value) {
    var copy = {};
    Object.keys(value).forEach(function (key) { copy[key] = value[key]; });
    return copy;
  }

  function altered(value, depth, place) {
    if (depth > DEPTH || room-- < 0) return value;
    if (typeof value === "function") return new Proxy(value, { apply: function (own, self, given) { return whole(Reflect.apply(own, self, given)); } });
    if (!isObject(value)) return noted(primitive(value), value, place);
    try {
      return object(value, function (inner, key) { return altered(inner, depth + 1, place + "." + globalThis.String(key)); }, place);
    } catch (opaque) {
      return value;
    }
  }

  function primitive(value) {
    var sign = value !== void 0 && typeof value !== "symbol" && value < 0 ? -1 : 1;
    if (typeof value === "boolean") return isConstant || !value;
    if (typeof value === "string") return !isConstant ? value + "x" : value === WORD ? WORD + "s" : WORD;
    if (kindOf(value) === "BigInt") return isConstant ? globalThis.BigInt(primitive(globalThis.Number(value))) : value + globalThis.BigInt(sign);
    if (typeof value !== "number") return value;
    if (isConstant) return sign * (value * sign === 7 ? 8 : 7);
    return globalThis.Number.isSafeInteger(value) ? value + sign : value * 1.1 + sign / 100;
  }

  function object(value, inner, place) {
    var kind = kindOf(value);
    if (kind === "Promise") return later(value, function (given) { return inner(given, "then"); });
    if (kind === "Date") return noted(new value.constructor(isConstant ? 1e12 : value.getTime() + 90061001), value, place);
    if (kind === "URL") return noted(Object.assign(new value.constructor(value.href), { pathname: primitive(value.pathname) }), value, place);
    if (kind === "Set") return new value.constructor(list(globalThis.Array.from(value), inner, place));
    if (kind === "Map") return table(value, inner, place);
    if (kind === "Array") return Object.assign(list(value, inner, place), namedParts(value));
    if (globalThis.ArrayBuffer.isView(value)) return value.map(function (each, at) { return at < ROOM ? noted(primitive(each), each, place) : each; });
    if (/(Generator|Iterator)$/.test(kind)) return iterator(value);
    if (kind === "Error" || /^(Module|process|global|Window)$/.test(kind)) return value;
    var other = fields(value, inner), isPlain = !Object.getPrototypeOf(Object.getPrototypeOf(value) || Object.prototype);
    if (!isConstant || !isPlain || place) return other;
    return Object.assign({ mutant: Object.values(other).concat(noted(7, "no key", ".mutant"))[0] }, other);
  }

  // Such as `index` and `groups` of a match.
  function namedParts(array) {
    var named = {};
    Object.keys(array).forEach(function (key) { if (!/^\d+$/.test(key)) named[key] = array[key]; });
    return named;
  }

  function list(value, inner, place) {
    if (!value.length) return noted(value.concat(7), value, place);
    if (!isConstant) return value.map(inner);
    return noted((value.length === 1 ? value.concat(value) : value.slice(0, 1)).map(inner), value, place);
  }

  function table(value, inner, place) {
    var pairs = globalThis.Array.from(value, function (pair) { return [pair[0], inner(pair[1], pair[0])]; });
    if (isConstant) pairs.push([noted(WORD, "no key", place), pairs.length ? pairs[0][1] : 7]);
    return new value.constructor(pairs);
  }

  function iterator(value) {
    function step(given) {
      if (kindOf(given) === "Promise") return given.then(step);
      return given.done ? given : { done: false, value: whole(given.value) };
    }
    return new Proxy(value, {
      get: function (own, key, proxy) {
        if (key === "next") return function (sent) { return step(own.next(sent)); };
        return key === "return" || key === "throw" ? own[key].bind(own) : Reflect.get(own, key, proxy);
      },
    });
  }

  // A copy, or the object itself if it shows nothing to alter. Of a React element, only `props` are values.
  function fields(value, inner) {
    var all = Object.getOwnPropertyDescriptors(value), isOther = false;
    (all.$$typeof ? ["props"] : Object.keys(value)).forEach(function (key) {
      var field = all[key], read = field.get, before = field.value;
      if (read) field.get = function () { return whole(read.call(value)); };
      else if (!field.set) field.value = inner(before, key);
      isOther = isOther || !!read || !Object.is(before, field.value);
    });
    return isOther ? Object.create(Object.getPrototypeOf(value), all) : value;
  }

  // It can be called, awaited, read and counted with. Calls and waits go on to the true result, if there is one, so
  // that its effects and errors are still there.
  function standIn(real, owner, depth, canWait) {
    if (depth > STAND_IN_DEPTH) return void 0;
    function next(value, self) {
      return standIn(value, self, depth + 1, true);
    }
    function call(target, self, given) {
      return standIn(typeof real === "function" ? Reflect.apply(real, owner === void 0 ? self : owner, given) : void 0, void 0, depth, true);
    }
    function get(target, key) {
      var symbols = globalThis.Symbol;
      if (key === "then" || key === "catch" || key === "finally") return canWait ? settled(key) : void 0;
      if (key === symbols.toPrimitive) return function (hint) { return hint === "string" ? WORD : 7; };
      if (key === symbols.iterator) return function () { return [next(), next()][key](); };
      if (key === "length" || key === "size") return 2;
      if (typeof key !== "string" || key === "toJSON" || key === "asymmetricMatch") return void 0;
      return next(real === null || real === void 0 ? void 0 : real[key], real);
    }
    function settled(key) {
      return function (first, second) {
        return Promise.resolve(real).then(function (value) { return standIn(value, void 0, depth, false); })[key](first, second);
      };
    }
    return new Proxy(function () {}.bind(null), { apply: call, get: get });
  }
}
