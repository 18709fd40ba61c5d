package servers_test

import (
	"bytes"
	"io"
	"math"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// link is the network between a replica and its primary, which a test slows down or cuts.
type link struct {
	port string

	changed *sync.Cond
	// budget is how many more bytes may reach the replica.
	budget int
	isCut  bool
	// only, unless it is empty, limits the budget to the connections whose first request has this text.
	only string
	open []net.Conn
}

func newLink(t *testing.T, to string) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), changed: sync.NewCond(new(sync.Mutex)), budget: math.MaxInt}
	t.Cleanup(func() {
		_ = listener.Close()
		l.cut()
	})
	go func() {
		for {
			replica, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(replica, to)
		}
	}()
	return l
}

func (l *link) relay(replica net.Conn, to string) {
	defer replica.Close()
	primary, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer primary.Close()
	isCut := false
	if l.change(func() { isCut, l.open = l.isCut, append(l.open, replica, primary) }); isCut {
		return
	}
	c := &connection{link: l, to: replica}
	go func() {
		opening := make([]byte, 4<<10)
		count, _ := replica.Read(opening) // The copy meets the error again.
		l.change(func() { c.opening = string(opening[:count]) })
		_, _ = io.Copy(primary, io.MultiReader(bytes.NewReader(opening[:count]), replica))
		_ = primary.Close()
	}()
	_, _ = io.Copy(c, primary)
}

// connection is the way back to one replica.
type connection struct {
	*link
	opening string
	to      io.Writer
}

func (c *connection) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		count := c.take(len(data) - written)
		if count == 0 {
			return written, net.ErrClosed
		}
		_, err = c.to.Write(data[written : written+count])
		written += count
	}
	return written, err
}

// take waits for some of the budget. It gets none once the link is cut.
func (c *connection) take(wanted int) int {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	if !strings.Contains(c.opening, c.only) {
		return wanted
	}
	for c.budget == 0 && !c.isCut {
		c.changed.Wait()
	}
	count := min(wanted, c.budget)
	c.budget -= count
	return count
}

func (l *link) change(do func()) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	do()
	l.changed.Broadcast()
}

// allow lets so many more bytes through, and then holds the rest with the connection open.
func (l *link) allow(count int) { l.change(func() { l.budget, l.only, l.isCut = count, "", false }) }

func (l *link) hold() { l.allow(0) }

func (l *link) holdOnly(text string) { l.change(func() { l.budget, l.only = 0, text }) }

func (l *link) mend() { l.allow(math.MaxInt) }

// cut closes each connection, and those that follow.
func (l *link) cut() {
	l.change(func() {
		for _, end := range l.open {
			_ = end.Close()
		}
		l.open, l.isCut = nil, true
	})
}
