// Goes into a rewritten Go file, under names of that file's own, and says words to $BONDSMITH_HITS.
// Mind that a go.mod may ask for the oldest Go, and that a package may have a `new`, `copy` or `min` of its own.
package shims

import (
	"os"
	"strings"
	"sync/atomic"
)

// These are read before any test can change them.
var (
	hitsFile = os.Getenv("BONDSMITH_HITS")
	program  = strings.Join(os.Args, "\x00")
)

func isUnsaid(said *uint32) bool {
	return atomic.LoadUint32(said) == 0
}

// say notes that it has spoken only afterwards, since another goroutine may end the process as soon as it sees that.
func say(said *uint32, word string, detail string) {
	path := hitsFile
	if path == "" {
		path = os.Getenv("BONDSMITH_HITS")
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0600); err == nil {
		_, _ = file.WriteString(word + "\t" + detail + "\n")
		_ = file.Close()
	}
	atomic.StoreUint32(said, 1)
}

// probe gives the name of the program, which `go test` takes from the package whose tests it has.
func probe(said *uint32, word string) {
	if isUnsaid(said) {
		path := strings.SplitN(program, "\x00", 2)[0]
		say(said, word, path[strings.LastIndex(path, "/")+1:])
	}
}
