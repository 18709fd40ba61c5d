// Package inputs finds the files that an argument of -f stands for, and names what in them cannot be read.
package inputs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrEmptyFolder means that a folder has no file to read.
var ErrEmptyFolder = errors.New("the folder holds no .yaml, .yml or .json file")

// At returns "-" or a file as it is, and for a folder the YAML and JSON files in it.
func At(path string, recursive bool) ([]string, error) {
	if path == "-" {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var names []string
	// The trailing separator makes the walk enter a folder that is named by a symbolic link.
	root := path + string(filepath.Separator)
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != root && !recursive:
			return fs.SkipDir
		case !entry.IsDir() && holdsObjects(entry.Name()):
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		return nil, fmt.Errorf("%s: %w", path, ErrEmptyFolder)
	}
	return names, err
}

// holdsObjects passes over the binary "._" twins that macOS adds to an archive.
func holdsObjects(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) && !strings.HasPrefix(name, "._")
}
