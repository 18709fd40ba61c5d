package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// imageUser is numeric, because the kubelet cannot check runAsNonRoot against a name.
const imageUser = "65532:65532"

// writeImage writes a tarball in the format of `docker save`, and returns its path.
func writeImage(ctx context.Context, out, version, arch, tag string) (string, error) {
	reference, err := name.NewTag(tag)
	if err != nil {
		return "", fmt.Errorf("tag %q: %w", tag, err)
	}
	license, err := readSource(ctx, "LICENSE")
	if err != nil {
		return "", err
	}
	built, err := build(ctx, "linux/"+arch, version)
	if err != nil {
		return "", err
	}
	image, err := imageOf(built, arch, license)
	if err != nil {
		return "", err
	}
	var content bytes.Buffer
	if err := tarball.Write(reference, image, &content); err != nil {
		return "", err
	}
	path := filepath.Join(out, "berth-image.tar")
	return path, save(path, content.Bytes())
}

// imageOf needs no base: berth trusts only the cluster's own CA, and knows no user or time zone.
func imageOf(built *binary, arch string, license []byte) (v1.Image, error) {
	files, err := tarOf([]entry{
		{name: "LICENSE", mode: 0o644, content: license},
		{name: "bin/", mode: 0o755},
		{name: "bin/berth", mode: 0o755, content: built.content},
	}, built.committed)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	created := v1.Time{Time: built.committed}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		Created:      created,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       imageUser,
			Entrypoint: []string{"/bin/berth"},
			// For `kubectl exec … -- berth status`.
			Env: []string{"PATH=/bin"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "berth",
				"org.opencontainers.image.version":  built.version,
				"org.opencontainers.image.revision": built.revision,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "make image"}})
}
