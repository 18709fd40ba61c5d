package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// withBooksDown is the sample with the only replica of books, now in the last namespace by name, on a deleted node.
func withBooksDown(t *testing.T) io.Reader {
	objects := sampleObjects(t)
	for _, object := range objects {
		if object.GetNamespace() == "default" {
			object.SetNamespace("zoo")
		}
		if object.GetName() == "books-db-0" {
			require.NoError(t, unstructured.SetNestedField(object.Object, "gone", "spec", "nodeName"))
		}
	}
	return dumpOf(t, objects)
}

func TestTheWorstComesFirst(t *testing.T) {
	for _, command := range []string{"explain", "status"} {
		assert.Equal(t, []string{"books", "redis", "orders"}, printedBy(t, withBooksDown(t), command, "-f-", "-ojson").subjects(t))
	}
	assert.Regexp(t, `(?s)^Pod books-db-0 was on node gone.*?  Harm     Database down\n.*`+
		`3 operations are blocked.\nDatabase down: Cluster zoo/books.\n$`, printedBy(t, withBooksDown(t), "explain", "-f-").out)
	assert.Regexp(t, `^.* HARM .*\nzoo .* DatabaseDown `, printedBy(t, withBooksDown(t), "status", "-f-").out)
}

func TestADatabaseThatIsDownElsewhereIsMentioned(t *testing.T) {
	assert.Contains(t, printedBy(t, withBooksDown(t), "explain", "-f-", "-n", "shop").out, "other namespaces (at worst: database down)")
	assert.Contains(t, printedBy(t, withBooksDown(t), "explain", "-f-", "-n", "shop", "-ojson").out, `"harmElsewhere": "DatabaseDown"`)
}
