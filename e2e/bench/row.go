package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

type verdict string

const (
	met    verdict = "met"
	missed verdict = "**missed**"
	notRun verdict = "not run"
)

func judge(holds bool) verdict {
	if holds {
		return met
	}
	return missed
}

// row is one line of the table. One without a target has no verdict.
type row struct {
	measure, figure, baseline, result, target string
	verdict                                   verdict
	// counted marks a row that no clock and no size bears on, so that a test may hold berth to it.
	counted bool
}

func (r row) String() string {
	return "| " + strings.Join([]string{r.measure, r.figure, r.baseline, r.result, r.target, string(r.verdict)}, " | ") + " |"
}

// compare makes the row of a figure and its baseline.
func compare(measure string, unit func(float64) string, figure, baseline float64, against string) row {
	return row{measure: measure, figure: unit(figure), baseline: unit(baseline) + ", " + against, result: times(figure / baseline)}
}

// bounded is compare with a limit on the ratio.
func bounded(limit float64, measure string, unit func(float64) string, figure, baseline float64, against string) row {
	r := compare(measure, unit, figure, baseline, against)
	r.target, r.verdict = "≤ "+times(limit), judge(figure <= limit*baseline)
	return r
}

var text = message.NewPrinter(language.English).Sprintf

func times(ratio float64) string {
	if 0 < ratio && ratio < 0.25 {
		return fmt.Sprintf("1/%.3g", 1/ratio)
	}
	return fmt.Sprintf("%.3g×", ratio)
}

const mebibyte = 1 << 20

func memory(bytes float64) string {
	if bytes < 100*mebibyte {
		return text("%.1f MiB", bytes/mebibyte)
	}
	return text("%.0f MiB", bytes/mebibyte)
}

func duration(seconds float64) string {
	switch {
	case seconds < 1e-3:
		return text("%.1f µs", seconds*1e6)
	case seconds < 1:
		return text("%.1f ms", seconds*1e3)
	}
	return text("%.2f s", seconds)
}

func whole(count float64) string { return text("%.0f", count) }

func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func timed(work func()) (seconds float64) {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}
