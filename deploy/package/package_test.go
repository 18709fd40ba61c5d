package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/version"
)

// Only this platform is built: each other one would compile every dependency again.
const host = runtime.GOOS + "/" + runtime.GOARCH

// A static build shares nothing with the other tests' builds, and compiling berth's dependencies again takes minutes.
var packBerth = flag.Bool("berth", false, "pack berth itself, not a program that only prints the version")

func TestMain(m *testing.M) {
	flag.Parse()
	if !*packBerth {
		mainPackage = versionPackage + "/testdata/print"
	}
	m.Run()
}

func pack(t *testing.T, args ...string) error {
	t.Helper()
	cmd := newCommand()
	cmd.SetArgs(args)
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	return cmd.ExecuteContext(t.Context())
}

// runIn runs a program away from the checkout, with dir first on PATH.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func filesOf(t *testing.T, image v1.Image) map[string][]byte {
	t.Helper()
	flat := mutate.Extract(image)
	defer flat.Close()
	files := map[string][]byte{}
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			files["/"+header.Name], err = io.ReadAll(archive)
			require.NoError(t, err)
		}
		assert.EqualValues(t, 0o004, header.Mode&0o006, "the image's user may read %s and not write it", header.Name)
	}
}

func TestImageHoldsAStaticBerthThatIsNotRoot(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, pack(t, "image", "--out", dir, "--version", "v9.8.7"))

	tag, err := name.NewTag("berth:local")
	require.NoError(t, err)
	image, err := tarball.ImageFromPath(filepath.Join(dir, "berth-image.tar"), &tag)
	require.NoError(t, err)
	require.NoError(t, validate.Image(image))
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "linux/"+runtime.GOARCH, config.Platform().String())
	assert.Equal(t, "65532:65532", config.Config.User)
	assert.Equal(t, "v9.8.7", config.Config.Labels["org.opencontainers.image.version"])

	files := filesOf(t, image)
	assert.Len(t, files, 2, "the binary and the license")
	program := files[config.Config.Entrypoint[0]]
	executable, err := elf.NewFile(bytes.NewReader(program))
	require.NoError(t, err)
	assert.Nil(t, executable.Section(".interp"), "the image has no loader for a dynamic binary")

	if runtime.GOOS == "linux" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "berth"), program, 0o755))
		assert.Contains(t, runIn(t, dir, "./berth", "version"), "v9.8.7")
	}
}

func TestArchiveInstallsTheCommandAndThePlugin(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, pack(t, "dist", "--out", out, "--version", "v9.8.7", "--platforms", host))

	archive := fmt.Sprintf("berth_v9.8.7_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	content, err := os.ReadFile(filepath.Join(out, archive))
	require.NoError(t, err)
	checksums, err := os.ReadFile(filepath.Join(out, "checksums.txt"))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(content), archive), string(checksums))

	dir := t.TempDir()
	runIn(t, dir, "tar", "-xzf", filepath.Join(out, archive))
	assert.Contains(t, runIn(t, dir, "./berth", "version"), "v9.8.7")
	assert.Contains(t, runIn(t, dir, "kubectl", "berth", "version"), "v9.8.7")
	assert.FileExists(t, filepath.Join(dir, "kubectl_complete-berth"))
	if *packBerth {
		assert.Contains(t, strings.Fields(runIn(t, dir, "kubectl", "__complete", "berth", "expl")), "explain")
	}
}

func TestTheSameBinaryGivesTheSameImage(t *testing.T) {
	digest := func(content string) v1.Hash {
		image, err := imageOf(&binary{content: []byte(content), version: "v1", committed: time.Unix(1e9, 0)}, "arm64", nil)
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		assert.EqualValues(t, 1e9, config.Created.Unix())
		hash, err := image.Digest()
		require.NoError(t, err)
		return hash
	}
	first := digest("one")
	assert.Equal(t, first, digest("one"))
	assert.NotEqual(t, first, digest("two"))
}

func TestABuildOutsideGitHasTheVersionOfItsRelease(t *testing.T) {
	// Go stamps no version on a test binary.
	self, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	built, err := describe(self, "")
	require.NoError(t, err)
	assert.Equal(t, "v"+version.Release, built.version)
}

func TestBadArgumentsWriteNothing(t *testing.T) {
	for want, args := range map[string][]string{
		`platform "windows/amd64"`: {"dist", "--platforms", host + ",windows/amd64"},
		`--platforms is empty`:     {"dist", "--platforms", ""},
		`platform "linux/x86_64"`:  {"image", "--arch", "x86_64"},
		`version "v1 -X a=b"`:      {"dist", "--version", "v1 -X a=b"},
		`version "../v1"`:          {"image", "--version", "../v1"},
		`tag "Berth:a b"`:          {"image", "--tag", "Berth:a b"},
	} {
		t.Run(want, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "dist")
			require.ErrorContains(t, pack(t, append(args, "--out", out)...), want)
			assert.NoDirExists(t, out)
		})
	}
}
