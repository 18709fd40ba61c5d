package wording

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A constant that is not Fixed is a format, which go vet cannot see. One with no numbered verb would print its unused arguments.
func TestEachFormatNumbersItsArguments(t *testing.T) {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	numbered, formats := regexp.MustCompile(`%\[\d\][sd]`), 0
	for _, name := range names {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			spec, isValue := node.(*ast.ValueSpec)
			if !isValue || spec.Type == nil || len(spec.Values) == 0 {
				continue
			}
			value, err := types.Eval(positions, nil, token.NoPos, types.ExprString(spec.Values[0]))
			if err != nil || value.Value == nil || value.Value.Kind() != constant.String {
				continue
			}
			text := constant.StringVal(value.Value)
			if types.ExprString(spec.Type) != "Fixed" {
				formats++
				assert.Regexp(t, numbered, text, spec.Names[0].Name)
				text = numbered.ReplaceAllString(text, "")
			}
			assert.NotContains(t, text, "%", spec.Names[0].Name)
		}
	}
	assert.Greater(t, formats, 50)
}
