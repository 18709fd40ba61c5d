package e2e_test

import (
	"testing"

	"github.com/berth/berth/e2e/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
