package main

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"runtime"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// envPlain makes this program the baseline: client-go's own pod informer, which serves probes on that address.
const envPlain = "BERTH_BENCH_PLAIN_INFORMER"

func becomePlainInformerIfAsked() {
	address := os.Getenv(envPlain)
	if address == "" {
		return
	}
	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	config.QPS = -1
	informer := coreinformers.NewPodInformer(must(kubernetes.NewForConfig(config)), "", 0, nil)
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("starting")
	go informer.RunWithContext(context.Background())

	http.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-informer.HasSyncedChecker().Done():
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) {
		runtime.GC()
		promhttp.Handler().ServeHTTP(w, r)
	})
	check(http.ListenAndServe(address, nil))
}
