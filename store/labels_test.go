package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/store"
)

func TestLabelsStandInForAMap(t *testing.T) {
	set := map[string]string{"b": "2", "a": "", "a.example.com/b": "a"}
	packed := store.LabelsOf(set)

	assert.Equal(t, store.Labels("a.example.com/b=a,a=,b=2"), packed)
	assert.Equal(t, set, packed.Map())
	assert.True(t, packed.Has("a"))
	assert.False(t, packed.Has("example.com/b"))
	assert.Equal(t, "2", packed.Get("b"))
	assert.Equal(t, store.Labels("a.example.com/b=a,a=,b=3"), packed.With("b", "3"))
	assert.Equal(t, store.Labels("a=1"), store.LabelsOf(nil).With("a", "1"))

	selector, err := labels.Parse("a,b in (1,2),!c")
	require.NoError(t, err)
	assert.True(t, selector.Matches(packed))
	assert.False(t, selector.Matches(packed.With("c", "")))
}

func TestASeparatorCannotForgeALabel(t *testing.T) {
	assert.Equal(t, store.Labels("ok=1"), store.LabelsOf(map[string]string{"ok": "1", "a": "1,role=primary", "role=primary": "", "x,y": "1"}))
}

func TestResources(t *testing.T) {
	type other = map[corev1.ResourceName]int64
	r := store.ResourcesOf(corev1.ResourceList{
		"cpu": resource.MustParse("1.5"), "memory": resource.MustParse("1Ki"), "ephemeral-storage": resource.MustParse("1k"),
		"pods": resource.MustParse("110"), "hugepages-2Mi": resource.MustParse("0"), "example.com/gpu": resource.MustParse("2"),
	})
	assert.Equal(t, store.Resources{CPU: 4500, Memory: 3072, Storage: 3000, Other: other{"example.com/gpu": 6}}, r.Plus(r, 2))
	assert.Equal(t, store.Resources{CPU: 1500, Memory: 1024, Storage: 1000, Other: other{"example.com/gpu": 2}}, r, "Plus changes no operand")
}
