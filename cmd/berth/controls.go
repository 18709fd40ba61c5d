package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var defaultControllers = labels.SelectorFromSet(labels.Set{"app.kubernetes.io/name": "kubeblocks"})

// controls are the flags that change what berth decides. `explain` and `status` take them too, to agree with a daemon.
type controls struct {
	settings    model.Settings
	disabled    []string
	controllers string
	onDrain     string
}

func newControls() *controls {
	return &controls{settings: model.DefaultSettings(), controllers: defaultControllers.String(), onDrain: "off"}
}

func addControlFlags(flags *pflag.FlagSet) *controls {
	c := newControls()
	s := &c.settings
	flags.StringSliceVar(&c.disabled, "disable", nil, "repairs to switch off: "+repairNames())
	flags.BoolVar(&s.MoveStarted, "move-started", false, "evict a rebuilt pod that has started on the wrong node, unless it is a primary")
	flags.IntVar(&s.MaxAttempts, "max-attempts", s.MaxAttempts, "attempts on one operation, counted across restarts")
	flags.IntVar(&s.RepairsPerMinute, "max-repairs-per-minute", s.RepairsPerMinute, "attempts started in any minute; 0 lifts the cap")
	flags.DurationVar(&s.StaleAfter, "stale-after", s.StaleAfter, "age from which a blocked rebuild needs the annotation berth/approve=true")
	flags.DurationVar(&s.RecoverAfter, "recover-after", 0,
		"in Clusters annotated berth/recover=true, rebuild a replica once the Node of its disk has been deleted for this long; 0 is never")
	flags.StringVar(&c.onDrain, "on-drain", c.onDrain,
		"off, protect or move: hold the eviction of replicas until that is safe and, with move, until each has left its node's own disk")
	flags.IntVar(&s.MaxMoves, "max-moves", s.MaxMoves, "with --on-drain move, how many replicas may be moving at once")
	flags.StringVar(&c.controllers, "controller-selector", defaultControllers.String(), "label selector of KubeBlocks's own controller pods")
	return c
}

func repairNames() string {
	var names []string
	for _, repair := range model.Repairs() {
		names = append(names, string(repair))
	}
	return strings.Join(names, ", ")
}

func (c *controls) resolve() (model.Settings, labels.Selector, error) {
	settings := c.settings
	for _, name := range c.disabled {
		repair := model.Repair(strings.TrimSpace(name))
		if !slices.Contains(model.Repairs(), repair) {
			return settings, nil, fmt.Errorf("--disable: there is no repair %q; the repairs are %s", name, repairNames())
		}
		settings.Disabled = append(settings.Disabled, repair)
	}
	if c.onDrain != "off" {
		settings.OnDrain = store.DrainMode(c.onDrain)
	}
	selector, err := labels.Parse(c.controllers)
	switch {
	case !slices.Contains([]string{"off", string(store.DrainProtect), string(store.DrainMove)}, c.onDrain):
		err = fmt.Errorf("--on-drain: %q is none of off, protect and move", c.onDrain)
	case settings.MaxMoves < 1:
		err = errors.New("--max-moves must be at least 1")
	case err != nil:
		err = fmt.Errorf("--controller-selector: %w", err)
	case selector.Empty():
		err = errors.New("--controller-selector must not be empty: it would take every pod for one of KubeBlocks's controllers")
	case settings.MaxAttempts < 1:
		err = errors.New("--max-attempts must be at least 1; to repair nothing, use --dry-run")
	case settings.RepairsPerMinute < 0:
		err = errors.New("--max-repairs-per-minute must not be negative; 0 lifts the cap")
	case settings.RecoverAfter < 0:
		err = errors.New("--recover-after must not be negative; 0 switches recovery off")
	case settings.StaleAfter <= 0:
		err = errors.New("--stale-after must be positive")
	}
	return settings, selector, err
}
