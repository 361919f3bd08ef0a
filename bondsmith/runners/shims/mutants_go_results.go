// Goes into a mutant, with mutants_go_hits.go, and makes the results of its function wrong.
// The mutant declares `module`, `isConstructor` and `constants`, and passes pointers to the results.
package shims

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"time"
	"unsafe"
)

const (
	maxDepth  = 5
	maxValues = 5000
	fixedText = "seven"
)

var (
	saidAltered uint32
	firsts      sync.Map
	errorType   = reflect.TypeOf((*error)(nil)).Elem()
	timeType    = reflect.TypeOf(time.Time{})
)

func shifted(pointers ...interface{}) {
	if !isUnwinding() {
		(&alteration{}).results(pointees(pointers))
	}
}

func constant(pointers ...interface{}) {
	if !isUnwinding() {
		(&alteration{isConstant: true}).results(likeTheFirst(pointees(pointers)))
	}
}

// likeTheFirst gives each interface the type that it first had, since that may be all that it says.
func likeTheFirst(results []reflect.Value) []reflect.Value {
	for at, result := range results {
		if result.Kind() == reflect.Interface && result.Type() != errorType && !result.IsNil() && !hasFailed(results) {
			first, _ := firsts.LoadOrStore([2]interface{}{at, result.Type()}, result.Interface())
			if reflect.TypeOf(first) != result.Elem().Type() {
				result.Set(reflect.ValueOf(first))
			}
		}
	}
	return results
}

// nothing is true, for an `if` that returns. What follows that has to stay, since it uses the imports.
func nothing(pointers ...interface{}) bool {
	for _, result := range pointees(pointers) {
		result.Set((&invention{}).value(result.Type(), 0))
	}
	return true
}

// standIn keeps a failure, and a result with working parts: to have made those is the function's effect.
func standIn(pointers ...interface{}) {
	if results := pointees(pointers); !hasFailed(results) {
		for _, result := range results {
			maker := &invention{}
			if made := maker.value(result.Type(), 0); !maker.lacksParts {
				result.Set(made)
			}
		}
	}
}

func crash() {
	panic("this function was made to crash")
}

// isUnwinding tells whether the deferred call that asks has no results to look at.
func isUnwinding() bool {
	var callers [1]uintptr
	frame, _ := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])]).Next()
	return frame.Function == "runtime.gopanic" || frame.Function == "runtime.Goexit"
}

func pointees(pointers []interface{}) (values []reflect.Value) {
	for _, pointer := range pointers {
		values = append(values, reflect.ValueOf(pointer).Elem())
	}
	return values
}

func hasFailed(results []reflect.Value) bool {
	for _, result := range results {
		if result.Type() == errorType && !result.IsNil() {
			return true
		}
	}
	return false
}

// An alteration gives wrong copies of values. It writes to nothing that the function may share.
type alteration struct {
	isConstant bool
	seen       int
}

// results takes a last bool beside other values to say whether those are present.
func (a *alteration) results(all []reflect.Value) {
	if hasFailed(all) {
		return
	}
	var values []reflect.Value
	for _, each := range all {
		if each.Type() != errorType {
			values = append(values, each)
		}
	}
	if last := len(values) - 1; last < 1 || values[last].Kind() != reflect.Bool {
		a.replace(values)
	} else if !values[last].Bool() {
		a.replace(values[:last])
		if a.isConstant {
			a.replace(values[last:])
		}
	} else if !a.replace(values[:last]) && !a.isConstant {
		a.replace(values[last:])
	}
}

func (a *alteration) replace(results []reflect.Value) (isAltered bool) {
	for _, result := range results {
		old := copied(result)
		if old.Kind() == reflect.Func && !old.IsNil() {
			result.Set(a.function(old))
		} else if old.Kind() == reflect.Chan && !old.IsNil() {
			result.Set(a.channel(old))
		} else if a.alter(result, 0) {
			isAltered = true
			if isUnsaid(&saidAltered) {
				say(&saidAltered, "altered", shown(result, 0)+" in place of "+shown(old, 0))
			}
		}
	}
	return isAltered
}

// function alters what a function returns, or an iterator yields.
func (a *alteration) function(old reflect.Value) reflect.Value {
	isConstant := a.isConstant
	altered := func(values []reflect.Value) (copies []reflect.Value) {
		for _, each := range values {
			copies = append(copies, copied(each))
		}
		(&alteration{isConstant: isConstant}).results(copies)
		return copies
	}
	return reflect.MakeFunc(old.Type(), func(arguments []reflect.Value) []reflect.Value {
		if old.Type().IsVariadic() {
			return altered(old.CallSlice(arguments))
		}
		if isIterator(old.Type()) {
			yield := arguments[0]
			arguments = []reflect.Value{reflect.MakeFunc(yield.Type(), func(values []reflect.Value) []reflect.Value {
				return yield.Call(altered(values))
			})}
		}
		return altered(old.Call(arguments))
	})
}

func isIterator(kind reflect.Type) bool {
	if kind.NumIn() != 1 || kind.NumOut() != 0 || kind.In(0).Kind() != reflect.Func {
		return false
	}
	yield := kind.In(0)
	return !yield.IsVariadic() && yield.NumOut() == 1 && yield.Out(0).Kind() == reflect.Bool
}

// channel alters what can only be received.
func (a *alteration) channel(old reflect.Value) reflect.Value {
	if old.Type().ChanDir() != reflect.RecvDir || old.Type().Elem().Size() == 0 {
		return old
	}
	onward, isConstant := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, old.Type().Elem()), old.Cap()), a.isConstant
	go func() {
		defer onward.Close()
		for value, isOpen := old.Recv(); isOpen; value, isOpen = old.Recv() {
			value = copied(value)
			(&alteration{isConstant: isConstant}).results([]reflect.Value{value})
			onward.Send(value)
		}
	}()
	return onward.Convert(old.Type())
}

// alter writes to `value` itself, and copies whatever that points to.
func (a *alteration) alter(value reflect.Value, depth int) (isAltered bool) {
	kind := value.Type()
	if a.seen++; a.seen > maxValues || depth > maxDepth || kind == errorType {
		return false
	}
	if members := membersOf(kind); len(members) > 1 {
		for at, member := range members {
			if member == value.Interface() {
				step := 1
				if a.isConstant {
					step = len(members) - 1
				}
				value.Set(reflect.ValueOf(members[(at+step)%len(members)]))
				return true
			}
		}
	}
	switch value.Kind() {
	case reflect.Ptr, reflect.Interface:
		return a.reference(value, depth)
	case reflect.Struct:
		return a.record(value, depth)
	case reflect.Map:
		return a.table(value, depth)
	case reflect.Slice:
		return a.list(value, depth)
	case reflect.Array:
		for at := 0; at < value.Len() && a.seen <= maxValues; at++ {
			isAltered = a.alter(value.Index(at), depth+1) || isAltered
		}
		return isAltered
	}
	return a.scalar(value)
}

func (a *alteration) scalar(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(!value.Bool())
	case reflect.String:
		if a.isConstant && value.String() != fixedText {
			value.SetString(fixedText)
		} else {
			value.SetString(value.String() + "x")
		}
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		old, sign := value.Int(), int64(1)
		if old < 0 {
			sign = -1
		}
		if a.isConstant && old != 7 {
			value.SetInt(7)
		} else if value.SetInt(old + sign); (value.Int() < 0) != (old < 0) {
			value.SetInt(old - sign)
		}
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		if old := value.Uint(); a.isConstant && old != 7 {
			value.SetUint(7)
		} else if value.SetUint(old + 1); value.Uint() == 0 {
			value.SetUint(old - 1)
		}
	case reflect.Float32, reflect.Float64:
		value.SetFloat(a.float(value.Float()))
	case reflect.Complex64, reflect.Complex128:
		value.SetComplex(complex(a.float(real(value.Complex())), a.float(imag(value.Complex()))))
	default:
		return false
	}
	return true
}

func (a *alteration) float(old float64) float64 {
	size := math.Abs(old)
	if math.IsNaN(old) || math.IsInf(old, 0) || (a.isConstant && old != 7) {
		return 7
	}
	return math.Copysign(size+1+math.Floor(size/8), old)
}

func (a *alteration) reference(value reflect.Value, depth int) bool {
	if value.IsNil() {
		if a.isConstant && depth == 0 {
			value.Set((&invention{}).value(value.Type(), 0))
		}
		return !value.IsNil()
	}
	if value.Kind() == reflect.Interface && value.Elem().Type().Implements(errorType) {
		return false
	}
	if value.Kind() == reflect.Ptr && isOpaque(value.Type().Elem()) {
		return false
	}
	inner := copied(value.Elem())
	if value.Kind() == reflect.Ptr && inner.Kind() != reflect.Struct {
		depth++
	}
	if !a.alter(inner, depth) {
		return false
	}
	if value.Kind() == reflect.Ptr {
		inner = inner.Addr()
	}
	value.Set(inner.Convert(value.Type()))
	return true
}

func (a *alteration) record(value reflect.Value, depth int) (isAltered bool) {
	if timeType.ConvertibleTo(value.Type()) {
		old := value.Convert(timeType).Interface().(time.Time)
		moved := old.Add(25*time.Hour + time.Minute + time.Second)
		if a.isConstant && !old.Equal(fixedTime()) {
			moved = fixedTime().In(old.Location())
		}
		value.Set(reflect.ValueOf(moved).Convert(value.Type()))
		return true
	}
	for at := 0; at < value.NumField(); at++ {
		if isOpen(value.Type().Field(at)) {
			isAltered = a.alter(fieldOf(value, at), depth+1) || isAltered
		}
	}
	return isAltered || (!isOurs(value.Type().PkgPath()) && a.throughText(value))
}

// throughText alters another module's value that has a text form, such as a big number or an address, by a digit.
func (a *alteration) throughText(value reflect.Value) (isAltered bool) {
	defer func() { _ = recover() }()
	fresh := reflect.New(value.Type())
	old, _ := value.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	written, at := []byte(string(old)), strings.LastIndexAny(string(old), "0123456789")
	if a.isConstant && written[at] != '7' {
		written[at] = '7'
	} else if written[at]++; written[at] > '9' {
		written[at] = '8'
	}
	if fresh.Interface().(encoding.TextUnmarshaler).UnmarshalText(written) != nil {
		return false
	}
	value.Set(fresh.Elem())
	return true
}

func (a *alteration) table(value reflect.Value, depth int) (isAltered bool) {
	if value.Len() == 0 {
		return a.fill(value, depth)
	}
	other := reflect.MakeMap(value.Type())
	for entries := value.MapRange(); entries.Next(); {
		entry := copied(entries.Value())
		isAltered = a.alter(entry, depth+1) || isAltered
		other.SetMapIndex(entries.Key(), entry)
		if key := copied(entries.Key()); a.isConstant && depth == 0 && a.scalar(key) {
			other.SetMapIndex(key, entry)
			isAltered = true
		}
	}
	if isAltered {
		value.Set(other)
	}
	return isAltered
}

func (a *alteration) list(value reflect.Value, depth int) (isAltered bool) {
	if value.Len() == 0 {
		return a.fill(value, depth)
	}
	other := reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value)
	if a.isConstant && value.Len() == 1 {
		other, isAltered = reflect.Append(other, other.Index(0)), true
	} else if a.isConstant {
		other, isAltered = other.Slice(0, 1), true
	}
	for at := 0; at < other.Len() && a.seen <= maxValues; at++ {
		isAltered = a.alter(other.Index(at), depth+1) || isAltered
	}
	if isAltered {
		value.Set(other)
	}
	return isAltered
}

// fill gives an empty slice or map an element.
func (a *alteration) fill(value reflect.Value, depth int) bool {
	made := (&invention{}).value(value.Type(), depth)
	if made.Len() > 0 {
		value.Set(made)
	}
	return made.Len() > 0
}

// An invention makes up plausible values, from their types alone.
type invention struct {
	lacksParts bool // something is left out or does not work, such as a field with a function, a file or a connection
	made       int
}

func (m *invention) value(kind reflect.Type, depth int) reflect.Value {
	value := reflect.New(kind).Elem()
	if m.made++; m.made > maxValues || depth > maxDepth || kind == errorType {
		return value
	}
	if members := membersOf(kind); len(members) > 1 {
		value.Set(reflect.ValueOf(members[1]))
		return value
	}
	switch kind.Kind() {
	case reflect.Struct:
		m.record(value, depth)
	case reflect.Ptr:
		value.Set(m.value(kind.Elem(), depth+1).Addr().Convert(kind))
		m.lacksParts = m.lacksParts || isOpaque(kind.Elem())
	case reflect.Interface:
		m.implement(value)
	case reflect.Array:
		for at := 0; at < value.Len() && m.made <= maxValues; at++ {
			value.Index(at).Set(m.value(kind.Elem(), depth+1))
		}
	case reflect.Slice:
		value.Set(reflect.Append(value, m.value(kind.Elem(), depth+1)))
	case reflect.Map:
		value.Set(reflect.MakeMap(kind))
		value.SetMapIndex(m.value(kind.Key(), depth+1), m.value(kind.Elem(), depth+1))
	case reflect.Chan:
		m.channel(value, depth)
	case reflect.Func:
		m.function(value, depth)
	default:
		(&alteration{isConstant: true}).scalar(value)
	}
	return value
}

// record leaves out the maps, pointers and the like that an object keeps for its own work.
func (m *invention) record(value reflect.Value, depth int) {
	if timeType.ConvertibleTo(value.Type()) {
		value.Set(reflect.ValueOf(fixedTime()).Convert(value.Type()))
		return
	}
	if reader, ok := value.Addr().Interface().(encoding.TextUnmarshaler); ok && hasNoOpenField(value.Type()) {
		defer func() { _ = recover() }()
		m.lacksParts = reader.UnmarshalText([]byte("7")) != nil || m.lacksParts
	}
	for at := 0; at < value.NumField(); at++ {
		field := value.Type().Field(at)
		kind, isOwn := field.Type.Kind(), isConstructor || field.PkgPath != ""
		isPart := kind == reflect.Map || kind == reflect.Ptr || kind == reflect.Interface
		if kind == reflect.Func || kind == reflect.Chan || (isPart && isOwn) {
			m.lacksParts = true
		} else if isOpen(field) {
			fieldOf(value, at).Set(m.value(field.Type, depth+1))
		}
	}
}

// implement makes a value that is not nil, where reflect can. Its methods panic.
func (m *invention) implement(value reflect.Value) {
	if value.NumMethod() == 0 {
		value.Set(reflect.ValueOf(7))
		return
	}
	m.lacksParts = true
	defer func() { _ = recover() }()
	embedding := reflect.StructOf([]reflect.StructField{{Name: "StandIn", Type: value.Type(), Anonymous: true}})
	value.Set(reflect.Zero(embedding))
}

func (m *invention) channel(value reflect.Value, depth int) {
	made := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, value.Type().Elem()), 1)
	if value.Type().ChanDir() == reflect.RecvDir {
		made.Send(m.value(value.Type().Elem(), depth+1))
		made.Close()
	}
	value.Set(made.Convert(value.Type()))
}

func (m *invention) function(value reflect.Value, depth int) {
	kind := value.Type()
	several := func(count int, typeAt func(int) reflect.Type) (values []reflect.Value) {
		for at := 0; at < count; at++ {
			values = append(values, (&invention{}).value(typeAt(at), depth+1))
		}
		return values
	}
	value.Set(reflect.MakeFunc(kind, func(arguments []reflect.Value) []reflect.Value {
		if isIterator(kind) {
			arguments[0].Call(several(kind.In(0).NumIn(), kind.In(0).In))
		}
		return several(kind.NumOut(), kind.Out)
	}))
}

func fixedTime() time.Time {
	return time.Date(2007, 7, 7, 7, 7, 7, 0, time.UTC)
}

// membersOf gives the distinct constants of a type of the mutant's package.
func membersOf(kind reflect.Type) (members []interface{}) {
	if kind.PkgPath() == "" {
		return nil
	}
	isListed := map[interface{}]bool{}
	for _, each := range constants() {
		if reflect.TypeOf(each) == kind && !isListed[each] {
			members, isListed[each] = append(members, each), true
		}
	}
	return members
}

func isOurs(path string) bool {
	return path == "main" || path == "command-line-arguments" || strings.HasPrefix(path+"/", module+"/")
}

// isOpen is false for what another module hides: a wrong lock or file would only crash.
func isOpen(field reflect.StructField) bool {
	return field.Name != "_" && (field.PkgPath == "" || isOurs(field.PkgPath))
}

func hasNoOpenField(kind reflect.Type) bool {
	for at := 0; at < kind.NumField(); at++ {
		if isOpen(kind.Field(at)) {
			return false
		}
	}
	return kind.NumField() > 0
}

// isOpaque tells what there is no point in reading, which another goroutine may be writing to.
func isOpaque(kind reflect.Type) bool {
	hasText := reflect.PtrTo(kind).Implements(reflect.TypeOf((*encoding.TextUnmarshaler)(nil)).Elem())
	return kind.Kind() == reflect.Struct && hasNoOpenField(kind) && !hasText && !timeType.ConvertibleTo(kind)
}

// fieldOf gives a field that can be read and written, also if it is not exported.
func fieldOf(record reflect.Value, at int) reflect.Value {
	field := record.Field(at)
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

func copied(value reflect.Value) reflect.Value {
	other := reflect.New(value.Type()).Elem()
	other.Set(value)
	return other
}

// shown is short, and calls no method of the project's, which may be the mutant or hold a lock.
func shown(value reflect.Value, depth int) string {
	var items []string
	switch value.Kind() {
	case reflect.Ptr, reflect.Interface:
		if value.IsNil() {
			return "nil"
		} else if depth > 1 {
			return "..."
		} else if value.Elem().Kind() == reflect.Struct || value.Kind() == reflect.Interface {
			return shown(value.Elem(), depth)
		}
		return shown(value.Elem(), depth+1)
	case reflect.String:
		return fmt.Sprintf("%.60q", value.String())
	case reflect.Slice, reflect.Array:
		for at := 0; at < value.Len() && at < 4 && depth < 2; at++ {
			items = append(items, shown(value.Index(at), depth+1))
		}
		return "[" + listed(items, value.Len()) + "]"
	case reflect.Map:
		if entries := value.MapRange(); depth < 2 && value.Len() == 1 && entries.Next() {
			items = append(items, shown(entries.Key(), depth+1)+": "+shown(entries.Value(), depth+1))
		}
		return "map[" + listed(items, value.Len()) + "]"
	case reflect.Struct:
		if value.Type() == timeType {
			return value.Interface().(time.Time).Format(time.RFC3339)
		}
		record := copied(value)
		for at := 0; at < value.NumField() && len(items) < 4 && depth < 2; at++ {
			if field := value.Type().Field(at); isOpen(field) {
				items = append(items, field.Name+": "+shown(fieldOf(record, at), depth+1))
			}
		}
		return value.Type().Name() + "{" + listed(items, value.NumField()) + "}"
	case reflect.Bool:
		return fmt.Sprint(value.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return fmt.Sprint(value.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return fmt.Sprint(value.Uint())
	case reflect.Float32, reflect.Float64:
		return fmt.Sprint(value.Float())
	}
	return value.Kind().String()
}

func listed(items []string, count int) string {
	if len(items) < count {
		items = append(items, "...")
	}
	return strings.Join(items, ", ")
}
