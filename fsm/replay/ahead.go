package replay

import (
	"errors"
	"io"
	"iter"
	"sync"
)

// readAhead is how many entries may wait for the engine.
const readAhead = 16

// entries yields a log's entries, and then its error if it has one. Decoding costs as much as stepping the engine, so
// it runs beside it. Warnings are still given in the log's order, and nothing reads the log once the loop has ended.
func entries(log io.Reader, warn func(string)) iter.Seq2[entry, error] {
	type decoded struct {
		warnings []string
		entry    entry
		err      error
	}
	return func(yield func(entry, error) bool) {
		ready, stop := make(chan decoded, readAhead), make(chan struct{})
		var decoder sync.WaitGroup
		defer decoder.Wait()
		defer close(stop)
		decoder.Go(func() {
			var next decoded
			r := &reader{lines: newLines(log), warn: func(text string) { next.warnings = append(next.warnings, text) }}
			for next.err == nil {
				next.warnings = nil
				next.entry, next.err = r.next()
				select {
				case ready <- next:
				case <-stop:
					return
				}
			}
		})
		for next := range ready {
			for _, text := range next.warnings {
				if warn != nil {
					warn(text)
				}
			}
			if errors.Is(next.err, io.EOF) || !yield(next.entry, next.err) || next.err != nil {
				return
			}
		}
	}
}
