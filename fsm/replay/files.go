package replay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// files is the disk of a Recorder: a path, and its earlier files under numbered names.
type files struct {
	path string
	keep int
	// current is nil when the next write is to start a new file.
	current *os.File
	written int64
}

func openFiles(path string, maxBytes int64, keep int) (*files, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	f := &files{path: path, keep: keep}
	if err := f.create(); err != nil {
		return nil, err
	}
	// A crash loop makes many small files. They push out the log of the first crash only by their size.
	f.prune(max(keep, 1), int64(keep)*maxBytes)
	return f, nil
}

// checkReplaceable refuses to rotate, and so in the end to delete, anything but a log.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(opening))))
	// A power cut can leave zeros where the last writes were to go.
	if err == nil && !bytes.HasPrefix([]byte(opening), bytes.TrimRight(start, "\x00")) {
		return fmt.Errorf("%s exists and is not an event log; name another file", path)
	}
	return err
}

// create moves a file that holds anything out of the way, and opens an empty one.
func (f *files) create() error {
	info, err := os.Lstat(f.path)
	switch {
	case err != nil:
		err = nil // opening it reports whatever is wrong
	case info.Size() == 0:
		err = os.Remove(f.path)
	default:
		err = f.shift()
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err == nil {
		f.current = file
	}
	return err
}

// shift renames each file to the next number, up to the first that is free.
func (f *files) shift() error {
	free := 1
	for exists(f.numbered(free)) {
		free++
	}
	for n := free; n > 0; n-- {
		if err := os.Rename(f.numbered(n-1), f.numbered(n)); err != nil {
			return err
		}
	}
	return nil
}

// prune removes the earlier files beyond the newest few, unless they fit into spare bytes together with those.
func (f *files) prune(few int, spare int64) {
	for n := 1; ; n++ {
		info, err := os.Lstat(f.numbered(n))
		if err != nil {
			return
		}
		if spare -= info.Size(); n > few && spare < 0 {
			_ = os.Remove(f.numbered(n)) // the next rotation tries again
		}
	}
}

func (f *files) numbered(n int) string {
	if n == 0 {
		return f.path
	}
	return f.path + "." + strconv.Itoa(n)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f *files) Write(p []byte) (int, error) {
	if f.current == nil {
		if err := f.create(); err != nil {
			return 0, err
		}
		f.prune(f.keep, 0)
	}
	n, err := f.current.Write(p)
	f.written += int64(n)
	return n, err
}

func (f *files) size() int64 { return f.written }

func (f *files) truncate(size int64) {
	if f.current != nil && f.current.Truncate(size) == nil {
		f.written = size
		return
	}
	f.rotate()
}

func (f *files) rotate() { _ = f.Close() } // every write has already reported its own error

func (f *files) Close() error {
	file := f.current
	f.current, f.written = nil, 0
	if file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close())
}
