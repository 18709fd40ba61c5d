package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/lab"
)

func TestMain(m *testing.M) {
	becomePlainInformerIfAsked()
	becomeIdleWebhookIfAsked()
	// The scenarios' berth has the race detector, whose findings no measure reads.
	_ = os.Unsetenv("BERTH_BIN")
	defer lab.RemoveBinary()
	m.Run()
}

// At the least size, times and sizes mean nothing. What is only counted must hold at any.
func TestEveryMeasureIsTakenAndWhatIsCountedHolds(t *testing.T) {
	const least = 0
	for _, m := range measures {
		t.Run(m.name, func(t *testing.T) {
			rows, err := m.run(t.Context(), least)
			require.NoError(t, err)
			require.NotEmpty(t, rows)
			for _, r := range rows {
				if r.counted {
					assert.Equal(t, met, r.verdict, "%s", r)
				}
			}
		})
	}
}
