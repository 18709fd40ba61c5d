package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// writeDist writes the archives and checksums.txt, and prints each path to progress.
func writeDist(ctx context.Context, progress io.Writer, out, version string, platforms []string) error {
	if len(platforms) == 0 {
		return errors.New("--platforms is empty")
	}
	// Each build takes minutes, so a mistake in the last platform should not wait for the first.
	for _, platform := range platforms {
		if err := checkPlatform(platform); err != nil {
			return err
		}
	}
	license, err := readSource(ctx, "LICENSE")
	if err != nil {
		return err
	}
	publish := func(name string, content []byte) error {
		path := filepath.Join(out, name)
		if err := save(path, content); err != nil {
			return err
		}
		_, err := fmt.Fprintln(progress, path)
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		built, err := build(ctx, platform, version)
		if err != nil {
			return err
		}
		archive, err := archiveOf(built, license)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("berth_%s_%s.tar.gz", built.version, strings.ReplaceAll(platform, "/", "_"))
		if err := publish(name, archive); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return publish("checksums.txt", checksums)
}

func archiveOf(built *binary, license []byte) ([]byte, error) {
	files, err := tarOf([]entry{
		{name: "LICENSE", mode: 0o644, content: license},
		{name: "berth", mode: 0o755, content: built.content},
		// berth tells by its name whether kubectl runs it as the plugin or for the plugin's completion.
		{name: "kubectl-berth", mode: 0o755, linkTo: "berth"},
		{name: "kubectl_complete-berth", mode: 0o755, linkTo: "berth"},
	}, built.committed)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	if _, err := compressor.Write(files); err != nil {
		return nil, err
	}
	err = compressor.Close()
	return archive.Bytes(), err
}
