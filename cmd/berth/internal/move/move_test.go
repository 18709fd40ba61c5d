package move

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

func rebuild(pod string) fsm.Move {
	return fsm.Move{Kind: fsm.RebuildInPlace, Object: store.Key{Name: pod}, Request: "rebuild-" + pod}
}

// cluster plans a rebuild for each agreed pod, after a switchover if it is the primary.
type cluster struct {
	primary string
	// stuck names a pod with no target, and late a request whose effect never shows.
	stuck, late string
	created     []string
	// lagging is a pod that has become the primary, whose label shows that from the third read.
	lagging string
	reads   int
	// after changes the cluster once a request has been made.
	after func(request string) error
}

func (c *cluster) Plan(selection fsm.Selection) (plan fsm.NodeForecast, err error) {
	if c.reads++; c.reads == 3 && c.lagging != "" {
		c.primary = c.lagging
	}
	for _, move := range selection.Agreed {
		if move.Object.Name == c.primary {
			plan.Moves = append(plan.Moves, fsm.Move{Kind: fsm.Switchover, Object: move.Object, Request: "switchover-" + c.primary})
		}
		if move.Object.Name != c.stuck {
			plan.Moves = append(plan.Moves, move)
		}
	}
	return plan, nil
}

func (c *cluster) Awaited(move fsm.Move) string {
	if move.Request == c.late {
		return "a role"
	}
	return ""
}

func (c *cluster) carry(t *testing.T, failing string) (mover *Mover, err error) {
	synctest.Test(t, func(t *testing.T) {
		mover = &Mover{
			Read: func(context.Context) (Cluster, error) { return c, nil },
			Create: func(_ context.Context, move fsm.Move) error {
				if slices.Contains(c.created, move.Request) {
					return apierrors.NewAlreadyExists(schema.GroupResource{}, move.Request)
				}
				if c.created = append(c.created, move.Request); move.Kind == fsm.Switchover {
					c.primary = ""
				}
				if c.after == nil {
					return nil
				}
				return c.after(move.Request)
			},
			Follow: func(_ context.Context, move fsm.Move) error {
				if move.Request == failing {
					return Stopped("It has failed.")
				}
				return nil
			},
			Tell: func(string) {},
		}
		err = mover.Carry(t.Context(), fsm.Selection{Agreed: []fsm.Move{rebuild("a"), rebuild("b")}})
	})
	return mover, err
}

func TestEachMoveIsProvenWhenItsTurnComes(t *testing.T) {
	c := &cluster{}
	c.after = func(request string) error {
		if request == "rebuild-a" {
			c.primary = "b"
		}
		return nil
	}
	mover, err := c.carry(t, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"rebuild-a", "switchover-b", "rebuild-b"}, c.created)
	assert.Len(t, mover.Done, 3)

	c = &cluster{}
	c.after = func(string) error { c.stuck = "b"; return nil }
	_, err = c.carry(t, "")
	assert.True(t, IsStopped(err))
	assert.Equal(t, []string{"rebuild-a"}, c.created)
}

func TestNothingFollowsAMoveThatHasNotArrived(t *testing.T) {
	for name, test := range map[string]struct {
		cluster       *cluster
		failing, says string
		created       []string
	}{
		"its request fails":        {&cluster{}, "rebuild-a", "It has failed", []string{"rebuild-a"}},
		"the role does not change": {&cluster{primary: "a", late: "switchover-a"}, "", "waits for a role", []string{"switchover-a"}},
		"an earlier one is there":  {&cluster{created: []string{"rebuild-a"}}, "", "no second request", []string{"rebuild-a"}},
	} {
		t.Run(name, func(t *testing.T) {
			mover, err := test.cluster.carry(t, test.failing)
			assert.True(t, IsStopped(err))
			require.ErrorContains(t, err, test.says)
			assert.Equal(t, test.created, test.cluster.created)
			assert.Empty(t, mover.Done)
		})
	}

	_, err := (&cluster{after: func(string) error { return errors.New("forbidden") }}).carry(t, "")
	require.ErrorContains(t, err, "forbidden")
	assert.False(t, IsStopped(err))
}

func TestARoleLabelThatLagsDoesNotCostThePrimaryItsVolume(t *testing.T) {
	c := &cluster{lagging: "a"}
	_, err := c.carry(t, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"switchover-a", "rebuild-a", "rebuild-b"}, c.created)
}

func TestARoleThatComesBackEndsTheMove(t *testing.T) {
	c := &cluster{primary: "a"}
	c.after = func(string) error { c.primary = "a"; return nil }
	_, err := c.carry(t, "")
	require.ErrorContains(t, err, "primary again")
	assert.Equal(t, []string{"switchover-a"}, c.created)
}
