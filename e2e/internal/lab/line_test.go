package lab

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The stand-in serves only v1, as 1.2 does. Taken for that, it would skip most restore scenarios in silence.
func TestTheStandInSkipsNoScenario(t *testing.T) {
	t.Setenv(envCRDs, "")
	l := &Lab{t: t}

	line := l.detectLine(l.loadCRDs())

	assert.Same(t, line10, line)
	assert.Empty(t, line.Lacks)
}
