// Package e2e_test holds the scenarios. Each one first shows its fault persisting without berth.
package e2e_test

import (
	"testing"

	"github.com/berth/berth/e2e/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
