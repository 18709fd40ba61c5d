// Command package builds berth's container image and its release archives. It needs only Go.
//
//	go run ./deploy/package image [--arch arm64] [--tag NAME:TAG]
//	go run ./deploy/package dist [--platforms linux/amd64,darwin/arm64]
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var out, version, arch, tag string
	var platforms []string

	image := &cobra.Command{
		Use:   "image",
		Short: "Write the container image as a tarball",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := writeImage(cmd.Context(), out, version, arch, tag)
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s holds %s for linux/%s\n", path, tag, arch)
			}
			return err
		},
	}
	image.Flags().StringVar(&arch, "arch", runtime.GOARCH, "the nodes' architecture: amd64 or arm64")
	image.Flags().StringVar(&tag, "tag", "berth:local", "the name that the image is loaded under")

	dist := &cobra.Command{
		Use:   "dist",
		Short: "Write an archive for each platform, and their checksums",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return writeDist(cmd.Context(), cmd.OutOrStdout(), out, version, platforms)
		},
	}
	dist.Flags().StringSliceVar(&platforms, "platforms", supportedPlatforms, "the platforms to build")

	root := &cobra.Command{Use: "package", SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	root.PersistentFlags().StringVar(&out, "out", "dist", "the folder to write to")
	root.PersistentFlags().StringVar(&version, "version", "", "the version to stamp (default: the release, and the commit)")
	root.AddCommand(image, dist)
	return root
}
