// Package dump reads a cluster from files, and writes one to a file.
package dump

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/inputs"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// Dump is a cluster as read from files.
type Dump struct {
	// Facts is sorted by kind, namespace and name.
	Facts []store.Fact
	// Newest is the latest time at which an object says that something happened; zero if none does.
	Newest time.Time
	// Warnings name what was left out and why, and the files that disagree.
	Warnings []string
	// Incomplete, if not nil, is why the files cannot show that nothing is blocked.
	Incomplete error
	// CutShort is whether a file was cut off, so that objects of any kind may be missing. Incomplete is then set too.
	CutShort bool
	// PendingLeftOut counts the Pending pods that were left out as malformed. Any of them may be stuck.
	PendingLeftOut int
	// Listed names the kinds of which "berth dump" wrote every object, even if there was none. Forbidden names those that
	// it was not allowed to list in all namespaces.
	Listed, Forbidden []store.Kind
}

// Read reads files, folders, and stdin for "-".
func Read(converter *convert.Converter, paths []string, stdin io.Reader) (*Dump, error) {
	var files []*file
	for _, path := range paths {
		names, err := inputs.At(path, true)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			f, err := open(converter, name, stdin)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return merge(files), nil
}

func open(converter *convert.Converter, path string, stdin io.Reader) (*file, error) {
	if path == "-" {
		return readFile(converter, "standard input", stdin)
	}
	input, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	if info, err := input.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return readFile(converter, printable(path), input)
}

// printable quotes a file name that could drive a terminal. The names in a folder are as foreign as its contents.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
