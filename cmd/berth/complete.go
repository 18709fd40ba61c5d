package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// complete offers the kinds, and after the slash the names.
func (v *viewer) complete(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	word, _, hasSlash := strings.Cut(typed, "/")
	prefix := word + "/"
	switch {
	case len(args) == 0 && !hasSlash:
		return completeKinds(command, args, typed)
	case len(args) == 1 && !hasSlash:
		word, prefix = args[0], ""
	case len(args) > 0:
		word = ""
	}
	var offers []string
	if kind, known := kindNamed(word); known && !strings.Contains(word, "/") {
		for _, name := range v.names(command.Context(), kind) {
			if offer := prefix + name; strings.HasPrefix(offer, typed) && offer == report.Clean(offer) {
				offers = append(offers, offer)
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func completeKinds(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	for _, kind := range nameableKinds() {
		if strings.HasPrefix(kind, typed) {
			offers = append(offers, kind+"/")
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// names is for completion, which has nowhere to show an error.
func (v *viewer) names(ctx context.Context, kind store.Kind) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	scope, err := v.scope(nil)
	if err != nil || slices.Contains(v.files, "-") {
		return nil
	}
	if !kind.Spec().Namespaced {
		scope.Namespace = ""
	}
	var facts []store.Fact
	if len(v.files) > 0 {
		facts, _, _ = v.readFiles(ctx, labels.Nothing())
	} else if cluster, err := v.connect(ctx, watchers.Options{Controllers: labels.Nothing()}); err == nil {
		facts, _ = cluster.List(ctx, kind, scope.Namespace, metav1.ListOptions{})
	}
	var names []string
	for _, f := range facts {
		if f.Kind() == kind && (scope.Namespace == "" || scope.Namespace == f.Metadata().Namespace) {
			names = append(names, f.Metadata().Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// completionTimeout keeps the tab key from hanging on a cluster that does not answer.
const completionTimeout = 3 * time.Second
