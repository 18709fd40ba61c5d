//go:build data

package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
)

// These are set once, by TestMain.
var (
	api     dynamic.Interface
	program string
	// nodes may hold databases and be killed. The last is the victim.
	nodes     []string
	hostnames = map[string]string{}
	engines   []engine

	healthyRuns, lanes int
	longCopy, patience time.Duration
)

const controllers = kb.LabelName + "=kubeblocks"

func setting(name, fallback string) string { return cmp.Or(os.Getenv("BERTH_DATA_"+name), fallback) }

func positive[T int | time.Duration](into *T, name, fallback string, parse func(string) (T, error)) (err error) {
	if *into, err = parse(setting(name, fallback)); err != nil || *into <= 0 {
		return fmt.Errorf("BERTH_DATA_%s must be a positive value such as %s", name, fallback)
	}
	return nil
}

func TestMain(m *testing.M) {
	defer lab.RemoveBinary()
	if err := configure(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2) //nolint:gocritic // The program is built last, so there is none to remove.
	}
	m.Run()
}

func configure() error {
	if err := errors.Join(
		positive(&healthyRuns, "RUNS", "10", strconv.Atoi),
		positive(&lanes, "LANES", "3", strconv.Atoi),
		positive(&longCopy, "LONG_COPY", "18m", time.ParseDuration),
		positive(&patience, "TIMEOUT", "10m", time.ParseDuration),
	); err != nil {
		return err
	}
	for name := range strings.SplitSeq(setting("ENGINES", "redis,postgresql"), ",") {
		chosen, known := map[string]engine{"redis": redisEngine{}, "postgresql": postgresEngine{}}[name]
		if !known {
			return fmt.Errorf("BERTH_DATA_ENGINES names %q, which is neither redis nor postgresql", name)
		}
		engines = append(engines, chosen)
	}
	// The trials kill nodes, so they never fall back on the cluster that a person happens to be logged in to.
	if os.Getenv("KUBECONFIG") == "" {
		return errors.New("set KUBECONFIG to a cluster that you can afford to lose")
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	if api, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if err := findNodes(); err != nil {
		return err
	}
	program, err = lab.Binary()
	return err
}

// findNodes leaves out the nodes that KubeBlocks itself runs on, since the trials need it alive.
func findNodes() error {
	all, nodesErr := client(kube.Nodes).List(context.Background(), "", "")
	chosen, selectorErr := labels.Parse(setting("NODES", ""))
	managers, podsErr := client(kube.Pods).List(context.Background(), "", controllers)
	if err := errors.Join(nodesErr, selectorErr, podsErr); err != nil {
		return err
	}
	for _, node := range all {
		hostnames[node.Name] = node.Labels[corev1.LabelHostname]
		manages := slices.ContainsFunc(managers, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
		if chosen.Matches(labels.Set(node.Labels)) && len(node.Spec.Taints) == 0 && !manages {
			nodes = append(nodes, node.Name)
		}
	}
	if len(nodes) < 4 {
		return fmt.Errorf("the trials need four untainted nodes that run no controller of KubeBlocks, and found %v", nodes)
	}
	return nil
}
