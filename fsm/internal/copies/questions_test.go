package copies

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The chart's write policy tells a question from an instruction by its name.
func TestOnlyQuestionsAreNamedAsk(t *testing.T) {
	questions := map[string]bool{}
	for _, engine := range table {
		questions[engine.question] = true
	}
	for name := range programs {
		assert.Equal(t, questions[name], strings.HasSuffix(name, "-ask"), name)
	}
}
