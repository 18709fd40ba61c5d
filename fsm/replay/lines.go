package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// maxLine leaves room for the checkpoint of tens of thousands of operations. The decoder limits nesting, to 10,000.
const maxLine = 64 << 20

// errTorn marks a last line that is not whole.
var errTorn = errors.New("the last line is cut short")

// lines decodes a log's records one by one.
type lines struct {
	scanner *bufio.Scanner
	// number is that of the line read last, and ended whether it had a line ending.
	number int
	ended  bool
}

func newLines(log io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(transform.NewReader(log, unicode.BOMOverride(transform.Nop)))}
	l.scanner.Buffer(make([]byte, 64<<10), maxLine)
	searched := 0 // without it, a long line would be searched from its start after every read
	l.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexByte(data[searched:], '\n')
		if l.ended = end >= 0; l.ended {
			end, searched = searched+end+1, 0
			return end, data[:end], nil
		}
		if searched = len(data); atEOF && len(data) > 0 {
			searched = 0
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return l
}

// next returns the next record, or io.EOF, or errTorn, or else what is wrong with the line.
func (l *lines) next() (*record, error) {
	for l.scanner.Scan() {
		l.number++
		line := bytes.TrimSpace(l.scanner.Bytes())
		if len(line) == 0 {
			continue
		}
		r, err := decode(line)
		if err != nil && !l.ended && !json.Valid(line) {
			if err := l.scanner.Err(); err != nil {
				return nil, err
			}
			return nil, errTorn
		}
		return r, err
	}
	err := l.scanner.Err()
	if err == nil {
		return nil, io.EOF
	}
	if l.number++; errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("the line is longer than the limit of %d MiB", maxLine>>20)
	}
	return nil, err
}

func decode(line []byte) (*record, error) {
	r := &record{Fact: store.Blank(kindOf(line))}
	err := json.Unmarshal(line, r)
	var mismatch *json.UnmarshalTypeError
	switch {
	// A newer header need not decode any further.
	case r.Type == headerRecord && r.Format > format:
		return nil, newerFormatError(r.Format)
	case (r.Type == putRecord || r.Type == deleteRecord) && store.Blank(r.Kind) == nil:
		return nil, fmt.Errorf("%.60q is not a kind of fact", r.Kind)
	case errors.As(err, &mismatch) && mismatch.Field != "":
		return nil, fmt.Errorf("the field %.100q has the wrong type", mismatch.Field)
	case err != nil:
		return nil, fmt.Errorf("not a record: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return r, r.check()
}

// kindOf finds the kind of a put. It decodes the line for that only if the fields are not in the writer's order.
func kindOf(line []byte) store.Kind {
	if rest, isPut := bytes.CutPrefix(line, []byte(`{"type":"`+putRecord+`","kind":"`)); isPut {
		kind, _, _ := bytes.Cut(rest, []byte(`"`))
		return store.Kind(kind)
	}
	var head struct{ Kind store.Kind }
	if bytes.Contains(line, []byte(`"fact"`)) {
		_ = json.Unmarshal(line, &head) // decoding the whole line reports the same error
	}
	return head.Kind
}

type newerFormatError int

func (e newerFormatError) Error() string {
	return fmt.Sprintf("the log has format %d, and this release of berth reads formats up to %d; use a newer one", int(e), format)
}

// check reports a record that lacks what its type needs.
func (r *record) check() error {
	var whole bool
	var needs string
	switch r.Type {
	case headerRecord:
		whole, needs = r.Format > 0 && r.Settings != nil, "a format and settings"
	case putRecord:
		whole, needs = r.Fact != nil && r.Fact.Kind() == r.Kind && r.Fact.Metadata().Name != "", "a fact with a name"
	case deleteRecord:
		whole, needs = r.Name != "", "a name"
	case resultRecord:
		outcomes := []model.Outcome{model.Written, model.Stale, model.Deferred, model.Rejected, model.Failed}
		whole = r.Result != nil && slices.Contains(outcomes, r.Result.Outcome)
		needs = "a result with a known outcome"
	case stepRecord:
		whole = r.Decisions >= 0 && !r.Time.IsZero() && slices.Contains([]model.Mode{model.Syncing, model.Standby, model.Acting}, r.Mode)
		needs = "a time and a known mode"
	case decisionRecord:
		whole, needs = r.Decision != nil && isWhole(r.Decision), "one transition, action or notice"
	case reviewRecord:
		whole, needs = r.Decisions >= 0 && isWholeReview(r.Review), "a time and an object"
	case checkpointRecord:
		whole, needs = len(r.Memory) > 0, "a memory"
	case gapRecord:
		return nil
	default:
		return fmt.Errorf("%.60q is not a type of record", r.Type)
	}
	if !whole {
		return fmt.Errorf("a %s record needs %s", r.Type, needs)
	}
	return nil
}

func isWhole(d *model.Decision) bool {
	set := 0
	for _, isSet := range [...]bool{d.Transition != nil, d.Action != nil, d.Notice != nil} {
		if isSet {
			set++
		}
	}
	return set == 1
}
